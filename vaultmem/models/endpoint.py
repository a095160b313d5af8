"""Embedding through an OpenAI-compatible endpoint. What a server takes is learnt from what it refuses."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from vaultmem.base.errors import ModelUnavailable
from vaultmem.base.retries import are_outages_ignored
from vaultmem.base.settings.schema import EmbeddingSettings, ModelSettings
from vaultmem.models.json_api import JsonApi, RequestRefused, Retries
from vaultmem.models.vectors import TextsRefused, Vector, Vectors

# Someone is waiting for a query, and keywords can answer it.
QUERY_RETRIES = Retries(attempts=2, answer_seconds=8, total_seconds=3)
PASSAGE_RETRIES = Retries(attempts=6, answer_seconds=120, total_seconds=180)
_RATE_LIMITED_ATTEMPTS = 20
"""For `index` and `doctor`. Rate limits count by the minute, so the pauses must add up to more than one."""
_PROBE = "probe"
_SHORTEST_CUT_QUERY = 500  # Characters. A query that is refused at this length is not cut further.

_Outcome = Vector | str
"""A text's vector, or why it was refused."""


class EndpointEncoder:
    """An embedding model behind an endpoint."""

    def __init__(self, model: ModelSettings, machine: EmbeddingSettings) -> None:
        self._api = JsonApi(machine.url, "embeddings", machine.key, "embedding")
        self._batch = machine.batch
        self._name = model.name
        self._dimensions = model.dimensions
        self._takes_dimensions: bool | None = None if model.dimensions else False
        """None until the server has shown it."""
        self._width = 0
        """Of the last vectors that came."""

    def encode(self, texts: Sequence[str], prompt: str, *, is_query: bool) -> Vectors:
        if is_query:
            return np.concatenate([self._query(prompt, text) for text in texts])
        outcomes = self._in_batches([prompt + text for text in texts])
        rows = [np.zeros(self._width, np.float32) if isinstance(row, str) else row for row in outcomes]
        if any(len(row) != len(rows[0]) for row in rows):
            raise self._api.failure(f"gave {len(rows[0])} dimensions at first, and then another number")
        if refused := {row: outcome for row, outcome in enumerate(outcomes) if isinstance(outcome, str)}:
            raise TextsRefused(refused, np.stack(rows))
        return np.stack(rows)

    def close(self) -> None:
        self._api.close()

    def _query(self, prompt: str, text: str) -> Vectors:
        """A long query that is refused is cut until it is taken, as a local model would cut it."""
        while True:
            try:
                return self._post([prompt + text], QUERY_RETRIES)
            except RequestRefused:
                if len(text) <= _SHORTEST_CUT_QUERY:
                    raise
                text = text[: max(len(text) // 3, _SHORTEST_CUT_QUERY)]

    def _in_batches(self, texts: list[str], *, is_probed: bool = False) -> list[_Outcome]:
        outcomes: list[_Outcome] = []
        while batch := texts[len(outcomes) : len(outcomes) + self._batch]:
            try:
                outcomes += list(self._post(batch, _passage_retries()))
            except RequestRefused:
                outcomes += self._narrow_down(batch, is_probed=is_probed)
        return outcomes

    def _narrow_down(self, batch: list[str], *, is_probed: bool) -> list[_Outcome]:
        """Send a refused batch again in halves. If they all pass, its size was at fault, and batches shrink."""
        if len(batch) == 1 or not is_probed:
            self._probe()
        if len(batch) == 1:
            try:
                return list(self._post(batch, replace(_passage_retries(), by_status=((500, 1),))))
            except RequestRefused as error:
                return [f"{error.answer}."]
        half = (len(batch) + 1) // 2
        outcomes = self._in_batches(batch[:half], is_probed=True) + self._in_batches(batch[half:], is_probed=True)
        if not any(isinstance(outcome, str) for outcome in outcomes):
            self._batch = min(self._batch, half)
        return outcomes

    def _probe(self) -> None:
        """Raise ModelUnavailable if the server refuses even one word. Then no passage is to blame."""
        try:
            self._post([_PROBE], PASSAGE_RETRIES)
        except RequestRefused as error:
            raise ModelUnavailable(str(error)) from None

    def _post(self, texts: list[str], retries: Retries) -> Vectors:
        """Send one request. If the server takes it only without `dimensions`, that field is left out from then on."""
        body = {"model": self._name, "input": texts}
        if self._takes_dimensions is False:
            return self._vectors(self._api.post(body, retries), len(texts))
        try:
            answer = self._api.post(body | {"dimensions": self._dimensions}, retries)
            self._takes_dimensions = True
        except RequestRefused as error:
            if self._takes_dimensions or error.status not in (400, 422):
                raise
            answer = self._api.post(body, retries)
            self._takes_dimensions = False
        return self._vectors(answer, len(texts))

    def _vectors(self, answer: Any, count: int) -> Vectors:
        """The vectors in an answer, in the order of the texts. Raises ModelUnavailable if it has the wrong shape."""
        try:
            items = answer["data"]
            rows = [item.get("index") or 0 for item in items]  # Gemini leaves out an index of 0.
            if not any(rows):  # Some servers leave out all, and keep the order.
                rows = [row if item.get("index") is None else 0 for row, item in enumerate(items)]
            vectors = np.array([items[at]["embedding"] for at in np.argsort(rows)], np.float32)
            is_complete = sorted(rows) == list(range(count))
        except (LookupError, TypeError, ValueError, OverflowError, AttributeError):
            raise self._api.failure("did not answer with embeddings") from None
        if not is_complete or vectors.ndim != 2:
            raise self._api.failure(f"did not give one vector for each of {count} texts")
        self._width = vectors.shape[1]
        return vectors


def _passage_retries() -> Retries:
    """A 500 gets one more attempt only: if it comes again, a text is the likely cause."""
    rate_limited = _RATE_LIMITED_ATTEMPTS if are_outages_ignored() else PASSAGE_RETRIES.attempts
    return replace(PASSAGE_RETRIES, by_status=((500, 2), (429, rate_limited)))
