"""Running a prepared model from its folder, with no network."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import numpy as np

from vaultmem.base.errors import ModelUnavailable
from vaultmem.models.tokens import TokenTable, load_tokenizer
from vaultmem.models.vectors import Vector, Vectors

GRAPH = "model.onnx"

Input = TypeVar("Input")
Encode = Callable[[Sequence[str], str, bool], Vectors]
"""Called with texts, their prompt, and whether they are queries."""


class LocalEncoder:
    """An embedding model on this machine, compiled or run by sentence-transformers."""

    def __init__(self, folder: Path, device: str, *, is_compiled: bool) -> None:
        self._folder = folder
        with failures("load the embedding model", folder):
            self._encode = load_compiled(folder) if is_compiled else _load_original(folder, device)

    def encode(self, texts: Sequence[str], prompt: str, *, is_query: bool) -> Vectors:
        with failures("run the embedding model", self._folder):
            return self._encode(texts, prompt, is_query)

    def close(self) -> None:
        """Nothing to do: the model is freed with the last reference, after any call that is still running."""


@contextmanager
def failures(action: str, folder: Path) -> Iterator[None]:
    """Turn any error of the model in this folder into ModelUnavailable."""
    try:
        yield
    except Exception as error:  # onnxruntime, tokenizers and torch share no narrower base.
        raise ModelUnavailable(
            f"cannot {action}: {first_line(error)}.", f"Delete {folder.parent} and run `vaultmem index`."
        ) from error


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:300].rstrip(".") or type(error).__name__


class Graph:
    """A compiled model in onnxruntime: the token ids of one text in, one row out."""

    def __init__(self, folder: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # So onnxruntime has no pool of its own, which would spin when idle.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # Done when compiling.
        options.enable_mem_pattern = False  # It plans memory for each length of input, and lengths seldom repeat.
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(folder / GRAPH, options, providers=["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]  # Some models have no use for the ids.
        self._table = TokenTable(folder)

    def run(self, inputs: Sequence[Input], tokenize: Callable[[Input], list[int]]) -> list[Vector]:
        """One input a call, each on one thread. That beats batches, and no row depends on its batch mates."""

        def run_one(given: Input) -> Vector:
            ids = tokenize(given)
            tokens = {"ids": np.array([ids], np.int64), "vectors": self._table.vectors(ids)[None]}
            row: Vector = self._session.run(None, {name: tokens[name] for name in self._inputs})[0][0]
            return row

        if len(inputs) <= 1:
            return list(map(run_one, inputs))
        with ThreadPoolExecutor(_cores(), "model") as threads:
            return list(threads.map(run_one, inputs))


def load_compiled(folder: Path) -> Encode:
    """Load a compiled embedding model."""
    graph, tokenize = Graph(folder), load_tokenizer(folder)

    def encode(texts: Sequence[str], prompt: str, is_query: bool) -> Vectors:
        longest_first = sorted(set(texts), key=len, reverse=True)  # So that all threads finish together.
        vectors = dict(zip(longest_first, graph.run(longest_first, lambda text: tokenize(prompt + text)), strict=True))
        return np.stack([vectors[text] for text in texts])

    return encode


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _load_original(folder: Path, device: str) -> Encode:
    """Load a model into sentence-transformers."""
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    model = SentenceTransformer(str(folder), device=device, local_files_only=True, trust_remote_code=False)

    def encode(texts: Sequence[str], prompt: str, is_query: bool) -> Vectors:
        method = model.encode_query if is_query else model.encode_document
        return np.asarray(method(list(texts), prompt=prompt, batch_size=16, show_progress_bar=False), np.float32)

    encode(["warm"], "", True)  # The first call configures the tokenizer, which two threads must not do at once.
    return encode
