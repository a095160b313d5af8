"""The one way to get vectors. Importing it loads nothing heavy, and opening a prepared model loads no model."""

from __future__ import annotations

import hashlib
import json
import re
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol
from weakref import WeakValueDictionary

from vaultmem.base.errors import ModelUnavailable
from vaultmem.base.progress import Progress, no_progress
from vaultmem.base.settings.schema import EmbeddingSettings, ModelSettings
from vaultmem.models.store import COMPILED, Manifest, prepared_model

if TYPE_CHECKING:
    from vaultmem.models.vectors import Vector, Vectors

UNENCODABLE = re.compile("[\0\ud800-\udfff]")
_LOADED: WeakValueDictionary[Path, Encoder] = WeakValueDictionary()
"""The vaults of one process share each local model, and it is freed when the last lets go. A build has one folder."""
_LOADING = threading.Lock()


class Embedder(Protocol):
    """Turns text into float32 vectors of length 1. Safe across threads. Every failure is ModelUnavailable."""

    fingerprint: str
    """Safe in a file name. Vectors can be compared only when their fingerprints are equal."""
    runtime: str
    """What runs the model, in words for `status`."""

    def embed_query(self, text: str) -> Vector:
        """Never waits for a running `embed_passages`."""

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        """One row for each text, in order. Raises TextsRefused, with the other rows, if only some texts fail."""

    def close(self) -> None:
        """Let go of the model. A later call loads it again."""


class Encoder(Protocol):
    """A loaded model. Its vectors are neither cut nor checked yet."""

    def encode(self, texts: Sequence[str], prompt: str, *, is_query: bool) -> Vectors: ...

    def close(self) -> None: ...


def open_embedder(
    model: ModelSettings,
    machine: EmbeddingSettings,
    models_dir: Path,
    *,
    may_prepare: bool,
    progress: Progress = no_progress,
) -> Embedder:
    """Open the vault's model. It is downloaded and compiled only if `may_prepare`. Raises ModelUnavailable."""
    if model.provider == "openai":
        if not machine.url:
            raise ModelUnavailable(
                f"this vault embeds with {model.name} at an endpoint, and this machine has no address for it.",
                "Run `vaultmem config set embedding.url URL`.",
            )
        return _LazyEmbedder(
            partial(_connect, model, machine),
            identity=(model.provider, model.name, model.revision),
            runtime="endpoint",
            prompts=(model.query_prompt, model.document_prompt),
            width=model.dimensions,
        )
    folder, manifest = prepared_model(model, machine.device, models_dir, may_prepare=may_prepare, progress=progress)
    if model.dimensions > manifest.width:
        raise ModelUnavailable(
            f"{model.name} has {manifest.width} dimensions, not {model.dimensions}.",
            "Lower `dimensions` under [model] in vaultmem.toml, or remove it.",
        )
    return _LazyEmbedder(
        partial(_load, folder, manifest),
        identity=(model.provider, model.name, manifest.revision, manifest.precision),
        runtime=manifest.runtime,
        prompts=(model.query_prompt or manifest.query_prompt, model.document_prompt or manifest.document_prompt),
        width=model.dimensions or manifest.width,
    )


def _connect(model: ModelSettings, machine: EmbeddingSettings) -> Encoder:
    from vaultmem.models.endpoint import EndpointEncoder

    return EndpointEncoder(model, machine)


def _load(folder: Path, manifest: Manifest) -> Encoder:
    from vaultmem.models.local import LocalEncoder

    with _LOADING:
        if (encoder := _LOADED.get(folder)) is None:
            encoder = _LOADED[folder] = LocalEncoder(folder, manifest.device, is_compiled=manifest.runtime == COMPILED)
        return encoder


class _LazyEmbedder:
    """What every kind of model shares: loading on first use, prompts, clean input and checked output."""

    def __init__(
        self, load: Callable[[], Encoder], identity: tuple[str, ...], runtime: str, prompts: tuple[str, str], width: int
    ) -> None:
        self.fingerprint = hashlib.sha256(json.dumps([identity, prompts, width]).encode()).hexdigest()[:20]
        self.runtime = runtime
        self._query_prompt, self._document_prompt = prompts
        self._width = width
        self._load = load
        self._loading = threading.Lock()
        self._encoder: Encoder | None = None

    def embed_query(self, text: str) -> Vector:
        vector: Vector = self._embed([text], self._query_prompt, is_query=True)[0]
        return vector

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        return self._embed(texts, self._document_prompt, is_query=False)

    def close(self) -> None:
        with self._loading:
            encoder, self._encoder = self._encoder, None
        if encoder:
            encoder.close()

    def _embed(self, texts: Sequence[str], prompt: str, *, is_query: bool) -> Vectors:
        from vaultmem.models.vectors import TextsRefused, no_vectors, unit_vectors

        if not texts:
            return no_vectors(self._width)
        with self._loading:
            encoder = self._encoder = self._encoder or self._load()
        # Endpoints refuse an empty text, and some tokenizers make no token of a blank one.
        cleaned = [UNENCODABLE.sub(" ", text).strip() or "." for text in texts]
        try:
            raw, refused = encoder.encode(cleaned, prompt, is_query=is_query), {}
        except TextsRefused as error:
            raw, refused = error.vectors, error.reasons
        return unit_vectors(raw, self._width, refused)
