"""Compiling the models that take a pair of texts: the reranker and the reader."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from vaultmem.models.preparation.compiler import (
    CALIBRATION,
    CHECKS,
    WillNotCompile,
    save_graph,
    save_tokenizer,
    token_ids,
)
from vaultmem.models.preparation.encoder import DebertaEncoder, streamline
from vaultmem.models.reader import LABELS, PAIR_TOKENS, Reader
from vaultmem.models.reranker import PAIRING, CrossEncoder, Reranker
from vaultmem.models.tokens import load_tokenizer

PAIRS = (
    ("How often was the weather written down?", CHECKS[3]),
    ("what does basic cost", CHECKS[4]),
    ("¿Abre la tienda el sábado?", CHECKS[7]),
    ("Как часто менять пароль?", CHECKS[8]),
    *((CHECKS[1], passage) for passage in CHECKS[2:7]),
)
"""Questions with passages that answer them, and with passages that do not."""

MAX_MEAN_LOGIT_ERROR = 0.5  # Against the original. A reranker's logits span about 20, and a reader's about 10.


def compile_reranker(model: Any, folder: Path) -> None:
    """Fill the folder for `Reranker`. It uses up the model."""
    network = model[0].auto_model
    if getattr(network.config, "num_labels", 0) != 1 or not hasattr(network, "classifier"):
        raise WillNotCompile("it is no cross-encoder with one score")
    _compile(model, Reranker, PAIRS, [0], folder)


def compile_reader(model: Any, folder: Path) -> None:
    """Fill the folder for `Reader`. It uses up the model."""
    labels = {name.lower(): at for at, name in model[0].auto_model.config.id2label.items()}
    if labels.keys() != set(LABELS):
        raise WillNotCompile(f"its labels are not {', '.join(LABELS)}")
    _compile(model, Reader, [pair[::-1] for pair in PAIRS], [labels[name] for name in LABELS], folder)


def _compile(
    model: Any, load: type[CrossEncoder], checks: Sequence[tuple[str, str]], labels: list[int], folder: Path
) -> None:
    """`labels` are the places of the logits that the graph gives, in its order."""
    network = model[0].auto_model
    originals = model.predict(list(checks), activation_fn=nn.Identity(), show_progress_bar=False)
    expected = [token_ids(model, pair)[0].tolist() for pair in checks]
    save_tokenizer(model, folder)
    first, second = map(load_tokenizer(folder), checks[0])
    (folder / PAIRING).write_text(json.dumps(expected[0][len(first) : 1 - len(second)]))
    if load is Reader and network.config.model_type == "deberta-v2":
        network.base_model.encoder = DebertaEncoder(network.base_model.encoder, PAIR_TOKENS)
    streamline(network.base_model, reads_first_token_only=True)
    samples = [token_ids(model, pair) for pair in zip(CALIBRATION, (*CALIBRATION[1:], CALIBRATION[1]), strict=True)]
    save_graph(_PairClassifier(network, first[-1], labels), network, [ids[:, :PAIR_TOKENS] for ids in samples], folder)
    compiled = load(folder)
    if [compiled.token_ids(*pair) for pair in checks] != expected:
        raise WillNotCompile("it joins two texts in an unknown way")
    error = np.abs(compiled.logits(checks) - originals.reshape(len(checks), -1)[:, labels]).mean()
    if error > MAX_MEAN_LOGIT_ERROR:
        raise WillNotCompile(f"int8 strays from the original, by {error:.2f} on average")


class _PairClassifier(nn.Module):
    """The ids of two texts in, their logits out. The second text starts after the first separator."""

    def __init__(self, network: Any, separator: int, labels: list[int]) -> None:
        super().__init__()
        self.network = network
        self.separator = separator
        self.labels = labels

    def forward(self, ids: Tensor) -> Tensor:
        inputs = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
        if getattr(self.network.config, "type_vocab_size", 0) > 1:
            separators = (ids == self.separator).long()
            inputs["token_type_ids"] = (separators.cumsum(1) > separators).long()
        logits: Tensor = self.network(**inputs).logits
        return logits[:, self.labels]
