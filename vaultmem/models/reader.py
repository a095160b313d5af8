"""The reader: a model for natural language inference, which says whether a text supports a question's premises.

"What does the large one weigh?" takes for granted that the large one has some weight. A sentence on its weight entails
that. One on the small one's weight, or on the large one's price, does not, however many words it shares.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from vaultmem.base.errors import ModelUnavailable
from vaultmem.base.places import cache_dir
from vaultmem.base.progress import Progress
from vaultmem.base.settings.schema import ReaderSettings
from vaultmem.models.reranker import CrossEncoder
from vaultmem.models.store import READER

LABELS = ("entailment", "neutral", "contradiction")
"""The order of a compiled reader's logits."""
PAIR_TOKENS = 160  # Of text and question together. Time grows with it, and a sentence with its headings fits.
_QUESTION_TOKENS = 48


class Verdict(NamedTuple):
    """Probabilities, in the order of LABELS."""

    entailment: float
    neutral: float
    contradiction: float


class Reader(CrossEncoder):
    role = READER

    def verdicts(self, pairs: Sequence[tuple[str, str]]) -> list[Verdict]:
        """For each text, and a question or a claim."""
        odds = ([math.exp(logit) for logit in row] for row in self.logits(pairs))
        return [Verdict(*(each / sum(row) for each in row)) for row in odds]

    def token_ids(self, text: str, question: str) -> list[int]:
        """The pair as the model takes it. A long text keeps its start, and a long question its end."""
        asked = self.tokens(question[-_QUESTION_TOKENS * 8 :])[-_QUESTION_TOKENS:]
        return self.joined(self.tokens(text)[: PAIR_TOKENS - len(self.joined([], asked))], asked)


_open_reader = lru_cache(maxsize=1)(Reader)
"""One copy serves every vault of the process. A new build has a new folder."""


def prepare_reader(settings: ReaderSettings, progress: Progress) -> tuple[str, ...]:
    """Download and compile it, unless it is turned off. Gives the warnings."""
    try:
        if settings.enabled:
            Reader.prepared(settings.model, cache_dir() / "models", may_prepare=True, progress=progress)
    except ModelUnavailable as error:
        return (f"the reader is not ready, so `ask` only offers pages: {error}",)
    return ()


def ready_reader(settings: ReaderSettings) -> Reader:
    """This machine's reader. It is never prepared here, as a request would wait a minute. Raises ModelUnavailable."""
    if not settings.enabled:
        raise ModelUnavailable("it is turned off.", "Run `vaultmem config set reader.enabled true`.")
    return _open_reader(Reader.prepared(settings.model, cache_dir() / "models", may_prepare=False).resolve())
