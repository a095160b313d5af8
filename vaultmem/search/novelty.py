"""What a prompt brings that is new. Routine orders, and what the conversation already holds, need no memory.

What is routine is learned from the vault: the words of the short orders that its sessions keep giving.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import msgspec

from vaultmem.base.errors import InvalidInput
from vaultmem.base.limits import QUERY_CHARS
from vaultmem.index.catalog import Catalog
from vaultmem.index.generation import Generation
from vaultmem.index.labels import Selection
from vaultmem.index.segments import idf
from vaultmem.index.terms import terms
from vaultmem.search.conversation import without_small_talk
from vaultmem.search.query import subject_terms

_MOST_ORDERS = 2000  # The newest are learned from.
_MOST_WORDS = 100  # Of one prompt, that are weighed.
_LEAST_SESSIONS = 3  # A routine word stands in the orders of this many sessions,
_LEAST_SHARE = 0.01  # and of this share of those that gave any.

_Texts = Annotated[tuple[Annotated[str, msgspec.Meta(max_length=QUERY_CHARS)], ...], msgspec.Meta(max_length=50)]


class Conversation(msgspec.Struct, frozen=True):
    """What came before a prompt. Each list has its oldest item first."""

    prompts: _Texts = ()
    replies: _Texts = ()
    files: _Texts = ()
    branch: str = ""
    correction: str = ""
    """`refusal`, `interrupt` or `rewind`, if the transcript shows one since the last prompt."""

    @classmethod
    def of(cls, sent: Mapping[str, Any]) -> "Conversation":
        """From what a hook has sent. Raises InvalidInput."""
        try:
            return msgspec.convert(sent, cls)
        except msgspec.ValidationError as error:
            raise InvalidInput(f"the conversation cannot be read: {error}.", "Upgrade vaultmem.") from error


class Novelty(NamedTuple):
    """Of a prompt's words, those that are neither routine nor in the conversation so far."""

    words: int
    weight: float
    """The sum of their IDFs, in units of the highest: a word that one passage holds counts about 1."""


def novelty_of(generation: Generation, among: Selection, prompt: str, earlier: Conversation) -> Novelty:
    held = set(terms(" ".join([*earlier.prompts, *earlier.replies, *earlier.files])))
    new = set(subject_terms(without_small_talk(prompt))) - held - generation.remembered(_routine_words)
    rarity = generation.passages.rarity_of_held(sorted(new)[:_MOST_WORDS], among)
    return Novelty(len(new), sum(rarity.values()) / idf(1, max(generation.passages.count(among), 1)))


def _routine_words(catalog: Catalog) -> frozenset[str]:
    of_sessions: dict[str, set[str]] = defaultdict(set)
    for session, order in catalog.newest_orders(_MOST_ORDERS):
        of_sessions[session].update(order.split())
    counts = Counter(word for words in of_sessions.values() for word in words)
    least = max(_LEAST_SESSIONS, _LEAST_SHARE * len(of_sessions))
    return frozenset(word for word, count in counts.items() if count >= least)
