"""The cross-encoder: a model that scores how well a passage answers a question."""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from vaultmem.base.progress import Progress, no_progress
from vaultmem.base.settings.schema import ModelSettings, RerankerSettings
from vaultmem.models.embedder import UNENCODABLE
from vaultmem.models.store import RERANKER, prepared_model

PAIRING = "pairing.json"
QUESTION_TOKENS = 96
PAIR_TOKENS = 320  # Of question and passage together. Time grows with it, and nearly every indexed passage fits.


def prepared_reranker(
    settings: RerankerSettings, models_dir: Path, *, may_prepare: bool, progress: Progress = no_progress
) -> Path:
    """The compiled model's folder. It is downloaded and compiled only if `may_prepare`. Raises ModelUnavailable."""
    model = ModelSettings(name=settings.model)
    folder, _ = prepared_model(model, "cpu", models_dir, may_prepare=may_prepare, progress=progress, role=RERANKER)
    return folder


class Reranker:
    """A compiled cross-encoder. Safe across threads. Every failure is ModelUnavailable."""

    def __init__(self, folder: Path) -> None:
        from vaultmem.models.local import Graph, failures
        from vaultmem.models.tokens import load_tokenizer

        self._folder = folder
        with failures("load the reranker", folder):
            self._graph = Graph(folder)
            self._tokenize = load_tokenizer(folder)
            self._between: list[int] = json.loads((folder / PAIRING).read_bytes())

    def scores(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """A logit for each question and passage: about -10 if they are unrelated, and 10 for a plain answer."""
        from vaultmem.models.local import failures

        with failures("run the reranker", self._folder):
            return [float(row[0]) for row in self._graph.run(pairs, lambda pair: self.token_ids(*pair))]

    def token_ids(self, question: str, passage: str) -> list[int]:
        """The pair as the model takes it. A long question keeps its end, and a long passage its start."""
        opening, *asked, closing = self._tokenize(UNENCODABLE.sub(" ", question[-QUESTION_TOKENS * 4 :]))
        first = [opening, *asked[-QUESTION_TOKENS:], closing, *self._between]
        _, *read, _ = self._tokenize(UNENCODABLE.sub(" ", passage))
        return [*first, *read[: PAIR_TOKENS - len(first) - 1], closing]


open_reranker = lru_cache(maxsize=1)(Reranker)
"""One copy serves every vault of the process. A new build has a new folder."""
