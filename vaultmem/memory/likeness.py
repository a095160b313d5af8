"""Whether two short texts say the same, judged by their words alone, so that a write needs no model."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from operator import and_
from typing import NamedTuple

from vaultmem.base.names import fold
from vaultmem.notes.entries.entry import new_id

_FILLERS = frozenset(
    """a an the to of in on at for and is are be it its that this you your we our do please should must always any every
    all each with el la los las un una de del en al y es que se por para siempre""".split()  # noqa: SIM905
)
_NEGATIONS = frozenset(
    """no not never t without avoid cannot stop quit skip except unless nunca sin jamas ni evita salvo
    不 别 没 勿""".split()  # noqa: SIM905
)
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_]+[+#]*|[<>]")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|s|e)\Z")
_SAME = 0.8


class Wording(NamedTuple):
    words: tuple[str, ...]
    negations: int


@lru_cache(maxsize=4096)
def _wording(text: str) -> Wording:
    words = _WORD.findall(fold(text).replace("don't", "not").replace("don’t", "not"))
    stems = (_ENDING.sub("", word) for word in words if word not in _FILLERS and word not in _NEGATIONS)
    return Wording(tuple(dict.fromkeys(stems)) or (fold(text).strip(),), sum(word in _NEGATIONS for word in words))


def closeness(one: str, other: str) -> float:
    """The share of their words that two texts have in common, from 0 to 1."""
    first, second = set(_wording(one).words), set(_wording(other).words)
    return 2 * len(first & second) / (len(first) + len(second))


def share_in(short: str, long: str) -> float:
    """The share of one text's words that another holds."""
    words = set(_wording(short).words)
    return len(words.intersection(_wording(long).words)) / len(words)


def wording_id(owner: str, text: str) -> str:
    """The same for texts that differ only in case, punctuation, endings and filler words."""
    wording = _wording(text)
    return new_id(owner, str(wording.negations), *wording.words)


def says_the_same(one: str, other: str) -> bool:
    """Cautious, since a false yes keeps a rule from being saved: words may be added, but none swapped or negated."""
    if closeness(one, other) < _SAME or _wording(one).negations != _wording(other).negations:
        return False
    shorter, longer = sorted((_wording(one).words, _wording(other).words), key=len)
    if not set(shorter) <= set(longer) or any(word.isdigit() for word in set(longer) - set(shorter)):
        return False
    return _is_one_rotation([longer.index(word) for word in shorter])


def repeats(texts: Sequence[str], may_pair: Callable[[int, int], bool]) -> Iterator[tuple[int, int]]:
    """The place of each text that another says too, and that other's place. Of two alike, each names the other.

    Only texts that hold all of its words are compared with it. They are found through one bit for each text.
    """
    wordings = [_wording(text) for text in texts]
    holding: dict[str, int] = defaultdict(int)
    for at, wording in enumerate(wordings):
        for word in wording.words:
            holding[word] |= 1 << at
    for at, wording in enumerate(wordings):
        others = reduce(and_, (holding[word] for word in wording.words)) ^ (1 << at)
        while others:
            other = (others & -others).bit_length() - 1
            if may_pair(at, other) and says_the_same(texts[at], texts[other]):
                yield at, other
                break
            others &= others - 1


def adds_nothing(new: str, known: str) -> bool:
    return says_the_same(new, known) and share_in(new, known) == 1


def _is_one_rotation(places: Iterable[int]) -> bool:
    """A clause may move to the front. "Tabs over spaces" and "spaces over tabs" differ."""
    order = list(places)
    return any(order[at:] + order[:at] == sorted(order) for at in range(len(order)))
