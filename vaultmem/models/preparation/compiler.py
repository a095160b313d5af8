"""A whole sentence-transformers pipeline as one int8 ONNX graph, checked against the original."""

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
from vaultmem.models.preparation.int8 import quantize, round_rows
from vaultmem.models.preparation.probes import CALIBRATION, CHECKS, PAIRS, TOKENIZER_CHECKS
from vaultmem.models.reranker import PAIRING, Reranker
from vaultmem.models.token_table import save_table
from vaultmem.models.tokens import TOKENIZER, WORD_SPLITTER, load_tokenizer, save_mapped
from vaultmem.models.vectors import Vector, Vectors, unit_vectors

LEAST_MEAN_COSINE = 0.985
LEAST_COSINE = 0.96  # Lower, since a model strays most on a script that it never learnt.
LEAST_MEAN_COSINE_MERGED, LEAST_COSINE_MERGED = 0.995, 0.98  # Before int8, which needs the rest of the room.
MOST_MEAN_STRAY = 0.5  # Of a reranker's logits, which span about 20.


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
    _save_tokenizer(model, folder)
    pools_first_token = len(model) > 1 and getattr(model[1], "pooling_mode", None) == "cls"
    encoder = streamline(model[0].auto_model, reads_first_token_only=pools_first_token)
    if encoder and pools_first_token:
        _merge_tokens_if_harmless(encoder, model, document_prompt, originals[False])
    samples = [_token_ids(model, document_prompt + text) for text in CALIBRATION]
    _save_graph(_Pipeline(model), model[0].auto_model, samples, folder)
    encode = load_compiled(folder)
    for is_query, original in originals.items():
        cosines = _cosines(encode(CHECKS, query_prompt if is_query else document_prompt, is_query), original)
        if cosines.mean() < LEAST_MEAN_COSINE or cosines.min() < LEAST_COSINE:
            raise WillNotCompile(f"int8 strays from the original, to a cosine of {cosines.min():.3f}")


def compile_reranker(model: Any, folder: Path) -> None:
    """Fill the folder for `Reranker`. It uses up the model."""
    network = model[0].auto_model
    if getattr(network.config, "num_labels", 0) != 1 or not hasattr(network, "classifier"):
        raise WillNotCompile("it is no cross-encoder with one score")
    originals = model.predict(list(PAIRS), activation_fn=nn.Identity(), show_progress_bar=False)
    expected = [_token_ids(model, pair)[0].tolist() for pair in PAIRS]
    _save_tokenizer(model, folder)
    question, passage = map(load_tokenizer(folder), PAIRS[0])
    (folder / PAIRING).write_text(json.dumps(expected[0][len(question) : 1 - len(passage)]))
    streamline(network.base_model, reads_first_token_only=True)
    samples = [_token_ids(model, pair) for pair in zip(CALIBRATION, (*CALIBRATION[1:], CALIBRATION[1]), strict=True)]
    _save_graph(_PairScorer(network, question[-1]), network, samples, folder)
    compiled = Reranker(folder)
    if [compiled.token_ids(*pair) for pair in PAIRS] != expected:
        raise WillNotCompile("it joins a question and a passage in an unknown way")
    if (stray := np.abs(compiled.scores(PAIRS) - originals).mean()) > MOST_MEAN_STRAY:
        raise WillNotCompile(f"int8 strays from the original, by {stray:.2f} on average")


def _merge_tokens_if_harmless(encoder: Encoder, model: Any, prompt: str, originals: Vectors) -> None:
    encoder.merges_tokens = True
    cosines = _cosines(_probe(model.encode_document, prompt), originals)
    encoder.merges_tokens = bool(cosines.mean() >= LEAST_MEAN_COSINE_MERGED and cosines.min() >= LEAST_COSINE_MERGED)


def _probe(encode: Callable[..., Vector], prompt: str) -> Vectors:
    return np.stack([encode(text, prompt=prompt) for text in CHECKS])


def _cosines(ones: Vectors, others: Vectors) -> Vector:
    cosines: Vector = (unit_vectors(ones, 0) * unit_vectors(others, 0)).sum(axis=1)
    return cosines


def _token_ids(model: Any, text: str | tuple[str, str]) -> Tensor:
    ids: Tensor = model.preprocess([text])["input_ids"]
    return ids


def _save_tokenizer(model: Any, folder: Path) -> None:
    """Keep the form that loads fastest, of those that give the same ids as the original."""
    expected = [_token_ids(model, text)[0].tolist() for text in TOKENIZER_CHECKS]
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


class _PairScorer(nn.Module):
    """The ids of a question and a passage in, their logit out. The passage starts after the first separator."""

    def __init__(self, network: Any, separator: int) -> None:
        super().__init__()
        self.network = network
        self.separator = separator

    def forward(self, ids: Tensor) -> Tensor:
        inputs = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
        if getattr(self.network.config, "type_vocab_size", 0) > 1:
            separators = (ids == self.separator).long()
            inputs["token_type_ids"] = (separators.cumsum(1) > separators).long()
        logits: Tensor = self.network(**inputs).logits
        return logits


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
def _save_graph(pipeline: nn.Module, network: Any, samples: Sequence[Tensor], folder: Path) -> None:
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
    values, steps = (torch.cat(column).numpy() for column in zip(*parts, strict=True))
    save_table(values, steps, folder)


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
