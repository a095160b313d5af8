"""The cross-encoder: a model that scores how well a passage answers a question."""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from vaultmem.base.progress import Progress, no_progress
from vaultmem.base.settings.schema import ModelSettings
from vaultmem.models.embedder import UNENCODABLE
from vaultmem.models.store import RERANKER, prepared_model

PAIRING = "pairing.json"
QUESTION_TOKENS = 96
PAIR_TOKENS = 320  # Of question and passage together. Time grows with it, and nearly every indexed passage fits.


class CrossEncoder:
    """A compiled model that classifies a pair of texts. Safe across threads. Every failure is ModelUnavailable."""

    role: str

    @classmethod
    def prepared(cls, name: str, models_dir: Path, *, may_prepare: bool, progress: Progress = no_progress) -> Path:
        """The compiled model's folder. It is downloaded and compiled only if `may_prepare`."""
        model = ModelSettings(name=name)
        folder, _ = prepared_model(model, "cpu", models_dir, may_prepare=may_prepare, progress=progress, role=cls.role)
        return folder

    def __init__(self, folder: Path) -> None:
        from vaultmem.models.local import Graph, failures
        from vaultmem.models.tokens import load_tokenizer

        self._folder = folder
        with failures(f"load the {self.role}", folder):
            self._graph = Graph(folder)
            self._tokenize = load_tokenizer(folder)
            self._between: list[int] = json.loads((folder / PAIRING).read_bytes())

    def logits(self, pairs: Sequence[tuple[str, str]]) -> list[list[float]]:
        from vaultmem.models.local import failures

        with failures(f"run the {self.role}", self._folder):
            return [row.tolist() for row in self._graph.run(pairs, lambda pair: self.token_ids(*pair))]

    def token_ids(self, first: str, second: str, /) -> list[int]:
        raise NotImplementedError

    def tokens(self, text: str) -> list[int]:
        """Without the marks that open and close a text."""
        return self._tokenize(UNENCODABLE.sub(" ", text))[1:-1]

    def joined(self, first: list[int], second: list[int]) -> list[int]:
        opening, closing = self._tokenize("")
        return [opening, *first, closing, *self._between, *second, closing]


class Reranker(CrossEncoder):
    role = RERANKER

    def scores(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """A logit for each question and passage: about -10 if they are unrelated, and 10 for a plain answer."""
        return [row[0] for row in self.logits(pairs)]

    def token_ids(self, question: str, passage: str) -> list[int]:
        """The pair as the model takes it. A long question keeps its end, and a long passage its start."""
        asked = self.tokens(question[-QUESTION_TOKENS * 4 :])[-QUESTION_TOKENS:]
        return self.joined(asked, self.tokens(passage)[: PAIR_TOKENS - len(self.joined(asked, []))])


open_reranker = lru_cache(maxsize=1)(Reranker)
"""One copy serves every vault of the process. A new build has a new folder."""
