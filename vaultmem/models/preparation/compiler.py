"""Compiling a sentence-transformers pipeline to one int8 ONNX graph, which is checked against the original.

onnxruntime's stock quantiser works on a graph that is already exported, and its dynamic mode rounds each layer as it
finds it. Quantising the torch model lets us shrink large input channels first, which keeps the vectors closer to the
original's. scripts/benchmarks/README.md has the figures.
"""

import json
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from vaultmem.models.local import GRAPH, load_compiled
from vaultmem.models.preparation.encoder import Encoder, streamline
from vaultmem.models.tokens import TOKENIZER, WORD_SPLITTER, load_tokenizer, save_mapped, save_table
from vaultmem.models.vectors import Vector, Vectors, unit_vectors

# Texts of many lengths, scripts and shapes. The first set calibrates the quantiser, and the others check the result.
CALIBRATION = (
    "backup",
    "When does the certificate for the staging server expire?",
    "The team moved the nightly export to 03:00 because it kept colliding with the database vacuum. Since then no "
    "run has failed, although the report now reaches the finance office an hour later than they would like.",
    "## Checklist\n- [x] Rotate keys on `db-02.internal`\n- [ ] See [[Runbook#Restore]] and https://example.org/a?b=1",
    "def retry(job, times=3):\n    for attempt in range(times):\n        if job.run() == 0:\n            return True",
    "Ana: I finally adopted a puppy last weekend! Ben: Wow, congratulations, what did you name her?",
    "La reunión con el cliente se aplazó hasta el 14 de marzo de 2025 porque faltaba el presupuesto.",
    "Die Rechnung wurde storniert. Nous enverrons une nouvelle facture demain.",
    "昨天晚上服务器停机了两个小时，原因是磁盘已满。会議は来週の火曜日です。",
    "Поезд отправляется в семь утра. سيصل الطلب غدا. बैठक कल होगी।",
)

CHECKS = (
    "Invoices",
    "why did we drop the message queue",
    "ERR_CONN_RESET 0x80070005 on web-07.eu-west.example.com, commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "A Lighthouse Keeper Wrote Down the weather every four hours for thirty years. Those notebooks are now the only "
    "record of the storms that reshaped the northern coast, and historians still argue about his handwriting.",
    "| plan | price |\n|---|---|\n| Basic | $9.50 |\n\n> [!note] Ask **before** you `rm -rf build/`\t#billing",
    "¿Cuántos días de vacaciones quedan? El año pasado sobraron más de los que nadie esperaba.",
    "Größere Änderungen müssen geprüft werden ; les petites passent sans relecture.",
    "这家商店周末不营业，但是可以在网上下单。注文は翌日に発送されます。배송은 무료입니다.",
    "Пароль нужно менять каждые три месяца. Ο καιρός είναι καλός. 🎉 ﬁnal cafe\u0301 ①",
    " ".join(f"On day {day} the crew measured the river, mended the nets and walked home." for day in range(1, 60)),
)

TOKENIZER_CHECKS = (
    *CALIBRATION,
    *CHECKS,
    "  spaces \u00a0\u200b and\r\nbreaks  ",
    "<s> literal <mask> and <unk> [CLS] tokens</s>",
    "unknown \U00013000\U00013001 signs\U00013002x",
    "a" * 300 + " " + "-" * 77 + " 1000000000000",
    "很长的句子没有空格" * 100,
)

# How close the compiled model must stay to the original on CHECKS.
MIN_MEAN_COSINE = 0.985
MIN_COSINE = 0.96  # Lower, since the error is largest on a script that the model never learnt.
MIN_MEAN_COSINE_MERGED = 0.995  # After token merging alone. int8 adds its own error to that.
MIN_COSINE_MERGED = 0.98

# Without VNNI, x86 adds pairs of byte products in 16 bits. Full 8-bit weights overflow that and ruin the vectors.
WEIGHT_LIMIT = 64


class WillNotCompile(Exception):
    """The model is sound, but must run as it is."""


def compile_model(model: Any, query_prompt: str, document_prompt: str, folder: Path) -> None:
    """Fill the folder for `load_compiled`. It uses up the model. Whatever it raises means "will not compile"."""
    if not all(getattr(module, "include_prompt", True) for module in model):
        raise WillNotCompile("its pooling leaves out the prompt")
    if not hasattr(model[0], "auto_model"):
        raise WillNotCompile(f"it starts with a {type(model[0]).__name__} module, not a transformer")
    originals = {
        True: _probe(model.encode_query, query_prompt),
        False: _probe(model.encode_document, document_prompt),
    }
    save_tokenizer(model, folder)
    pools_first_token = len(model) > 1 and getattr(model[1], "pooling_mode", None) == "cls"
    encoder = streamline(model[0].auto_model, reads_first_token_only=pools_first_token)
    if encoder and pools_first_token:
        _merge_tokens_if_harmless(encoder, model, document_prompt, originals[False])
    samples = [token_ids(model, document_prompt + text) for text in CALIBRATION]
    save_graph(_Pipeline(model), model[0].auto_model, samples, folder)
    encode = load_compiled(folder)
    for is_query, original in originals.items():
        cosines = _cosines(encode(CHECKS, query_prompt if is_query else document_prompt, is_query), original)
        if cosines.mean() < MIN_MEAN_COSINE or cosines.min() < MIN_COSINE:
            raise WillNotCompile(f"int8 strays from the original, to a cosine of {cosines.min():.3f}")


def _merge_tokens_if_harmless(encoder: Encoder, model: Any, prompt: str, originals: Vectors) -> None:
    encoder.merges_tokens = True
    cosines = _cosines(_probe(model.encode_document, prompt), originals)
    encoder.merges_tokens = bool(cosines.mean() >= MIN_MEAN_COSINE_MERGED and cosines.min() >= MIN_COSINE_MERGED)


def _probe(encode: Callable[..., Vector], prompt: str) -> Vectors:
    return np.stack([encode(text, prompt=prompt) for text in CHECKS])


def _cosines(ones: Vectors, others: Vectors) -> Vector:
    cosines: Vector = (unit_vectors(ones, 0) * unit_vectors(others, 0)).sum(axis=1)
    return cosines


def token_ids(model: Any, text: str | tuple[str, str]) -> Tensor:
    ids: Tensor = model.preprocess([text])["input_ids"]
    return ids


def save_tokenizer(model: Any, folder: Path) -> None:
    """Keep the form that loads fastest, of those that give the same ids as the original."""
    expected = [token_ids(model, text)[0].tolist() for text in TOKENIZER_CHECKS]
    spec = model.tokenizer.backend_tokenizer.to_str()
    tokenizer = Tokenizer.from_str(spec)
    tokenizer.no_padding()
    tokenizer.enable_truncation(model.max_seq_length)
    if json.loads(spec)["model"]["type"] == "Unigram":
        save_mapped(tokenizer, folder)
        if list(map(load_tokenizer(folder), TOKENIZER_CHECKS)) == expected:
            return
        for path in (folder / WORD_SPLITTER, *folder.glob("*.npy")):
            path.unlink()
    tokenizer.save(str(folder / TOKENIZER), pretty=False)
    if list(map(load_tokenizer(folder), TOKENIZER_CHECKS)) != expected:
        raise WillNotCompile("its tokenizer gives other tokens outside transformers")


class _Pipeline(nn.Module):
    """The ids of one text in, its vector out. A lone text has no padding, so it needs no mask as input."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor) -> Tensor:
        vector: Tensor = self.model({"input_ids": ids, "attention_mask": torch.ones_like(ids)})["sentence_embedding"]
        return vector


class _WithoutTable(nn.Module):
    """A pipeline that is given its tokens' vectors along with their ids, so that their table stays out of the graph."""

    def __init__(self, pipeline: nn.Module, table: nn.Module) -> None:
        super().__init__()
        self.pipeline = pipeline
        self.table = table

    def forward(self, ids: Tensor, vectors: Tensor) -> Tensor:
        with self.table.register_forward_hook(lambda *_: vectors):
            row: Tensor = self.pipeline(ids)
        return row


@torch.no_grad()
def save_graph(pipeline: nn.Module, network: Any, samples: Sequence[Tensor], folder: Path) -> None:
    """Quantise the pipeline's transformer, trace the pipeline to ONNX, and save the optimised graph."""
    pipeline.eval()
    if hasattr(network, "set_attn_implementation"):
        network.set_attn_implementation("eager")  # It traces to the fewest operators.
    quantize(network, lambda: [pipeline(ids) for ids in samples])
    table = network.get_input_embeddings()
    _save_table(table, folder)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        traced = str(Path(scratch) / GRAPH)
        torch.onnx.export(
            _WithoutTable(pipeline, table).eval(),
            (samples[1], table(samples[1])),
            traced,
            input_names=["ids", "vectors"],
            dynamic_axes={"ids": {1: "tokens"}, "vectors": {1: "tokens"}},
            opset_version=17,
            custom_opsets={"com.microsoft": 1},
            dynamo=False,
        )
        _save_optimized(traced, folder)


def _save_table(table: nn.Embedding, folder: Path) -> None:
    """The rows are looked up, since some models scale them then. That copies them, so a few at a time."""
    parts = [round_rows(table(ids), 127) for ids in torch.split(torch.arange(table.num_embeddings), 10_000)]
    values, scales = (torch.cat(column).numpy() for column in zip(*parts, strict=True))
    save_table(values, scales, folder)


def _save_optimized(traced: str, folder: Path) -> None:
    """Fuse operators now, not at every load, and put the weights in a file that onnxruntime maps into memory."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED  # Fits any CPU.
    options.optimized_model_filepath = str(folder / GRAPH)
    options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights.bin")
    options.add_session_config_entry("session.optimized_model_external_initializers_min_size_in_bytes", "16384")
    # On a CPU that fused operator is several times slower than the two that it replaces.
    slower = ["SkipLayerNormFusion"]
    onnxruntime.InferenceSession(traced, options, providers=["CPUExecutionProvider"], disabled_optimizers=slower)


def quantize(model: nn.Module, run_samples: Callable[[], object]) -> None:
    """Swap the model's linear layers in place. `run_samples` shows what the layers get as input."""
    peaks: dict[nn.Module, Tensor] = {}

    def record(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        peak = inputs[0].abs().flatten(0, -2).amax(0)
        peaks[layer] = torch.maximum(peak, peaks.get(layer, peak))

    for layer in model.modules():
        if isinstance(layer, nn.Linear):
            layer.register_forward_pre_hook(record)
    run_samples()
    for parent in list(model.modules()):
        for name, layer in parent.named_children():
            if type(layer) is nn.Linear and layer in peaks:
                setattr(parent, name, _Int8Linear(layer, peaks[layer]))


def round_rows(matrix: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    """Whole numbers within ±limit, and for each row the scale that restores it."""
    scales = matrix.abs().amax(1).clamp(min=1e-12) / limit
    return (matrix / scales[:, None]).round_().to(torch.int8), scales


class _Int8Linear(nn.Module):
    """A linear layer with int8 weights.

    A few input channels are far larger than the rest, which would leave the rest few of the 256 levels.
    So each channel is shrunk by the root of its peak, and its weights grow to match (the idea of SmoothQuant).
    """

    def __init__(self, layer: nn.Linear, peaks: Tensor) -> None:
        super().__init__()
        self.weight = layer.weight  # Not exported, but some models look at its type.
        smoothing = peaks.clamp(min=float(peaks.median()) + 1e-6).sqrt()
        rows, scales = round_rows(layer.weight.detach() * smoothing, WEIGHT_LIMIT)
        self.shrink = nn.Buffer(1 / smoothing)
        self.columns = nn.Buffer(rows.T.contiguous())
        self.scales = nn.Buffer(scales)
        self.bias = nn.Buffer(torch.zeros_like(scales) if layer.bias is None else layer.bias.detach())

    def forward(self, values: Tensor) -> Tensor:
        multiply: Callable[..., Tensor] = _Int8MatMul.apply
        return multiply(values * self.shrink, self.columns, self.scales, self.bias)


class _Int8MatMul(torch.autograd.Function):
    """A matrix product that exports as onnxruntime's DynamicQuantizeMatMul."""

    @staticmethod
    def forward(context: Any, values: Tensor, columns: Tensor, scales: Tensor, bias: Tensor) -> Tensor:
        return values @ columns.float() * scales + bias

    @staticmethod
    def symbolic(graph: Any, values: Any, columns: Any, scales: Any, bias: Any) -> Any:
        zero_point = graph.op("Constant", value_t=torch.tensor(0, dtype=torch.int8))
        product = graph.op("com.microsoft::DynamicQuantizeMatMul", values, columns, scales, zero_point, bias)
        # The exporter cannot infer the shape of an operator that it does not know.
        sizes = values.type().varyingSizes()
        return product.setType(values.type().with_sizes([*sizes[:-1], columns.type().sizes()[1]])) if sizes else product
