"""Comparing short texts by their words alone, so that a write needs no model.

Only `same_wording` may decide that a text is a duplicate. The measures here know few languages, and "nicht" or
"не" is just one more word to them. They only choose which neighbours to name.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, reduce
from operator import and_
from typing import NamedTuple, TypeVar

from vaultmem.base.names import fold

_STOP_WORDS = frozenset(
    """a an the to of in on at for and is are be it its that this you your we our do please should must always any every
    all each with el la los las un una de del en al y es que se por para siempre""".split()  # noqa: SIM905
)
_NEGATIONS = frozenset(
    """no not never t without avoid cannot stop quit skip except unless nunca sin jamas ni evita salvo
    不 别 没 勿""".split()  # noqa: SIM905
)
_COMMON_WORDS = _STOP_WORDS.union(
    _NEGATIONS,
    """about after again already also because been before being both but can could did does doing don done down else
    from get got had has have here how into just let like make more much need now off okay one only other out over same
    see some still such sure than them then there these they those too use used very want was well were what when where
    which while who why will would yeah yes como con esta este esto las mas pero por sus""".split(),  # noqa: SIM905
)
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_]+[+#]*|[<>]")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|s|e)\Z")
_DUPLICATE_THRESHOLD = 0.8
"""The least `similarity` of near duplicates."""
_NEIGHBOUR_THRESHOLD = 0.5
"""The least `similarity` of texts that are named as neighbours."""
_MAX_NEIGHBOURS = 3
_PREFIX_CHARS = 5
"""Words are compared by so many first letters, as a crude stem."""
Item = TypeVar("Item")
_OPENING_MARKS = '¿¡"“„«'
_CLOSING_MARKS = '.,;:!?"”“»。'


def wording_of(text: str) -> str:
    """A text without what cannot change its meaning: case, accents, spacing, and the marks that end a clause."""
    words = (word.lstrip(_OPENING_MARKS).rstrip(_CLOSING_MARKS) for word in fold(text).replace("’", "'").split())
    return " ".join(word for word in words if word) or text.strip()


def same_wording(one: str, other: str) -> bool:
    return wording_of(one) == wording_of(other)


class Wording(NamedTuple):
    words: tuple[str, ...]
    negations: int


@lru_cache(maxsize=4096)
def _wording(text: str) -> Wording:
    words = _WORD.findall(fold(text).replace("don't", "not").replace("don’t", "not"))
    stems = (_ENDING.sub("", word) for word in words if word not in _STOP_WORDS and word not in _NEGATIONS)
    return Wording(tuple(dict.fromkeys(stems)) or (fold(text).strip(),), sum(word in _NEGATIONS for word in words))


def similarity(one: str, other: str) -> float:
    """The Dice coefficient of two texts' words, from 0 to 1."""
    first, second = set(_wording(one).words), set(_wording(other).words)
    return 2 * len(first & second) / (len(first) + len(second))


def closest(text: str, others: Mapping[Item, str]) -> list[Item]:
    """The few items whose texts share at least half their words with this one, closest first."""
    scores = {item: similarity(text, other) for item, other in others.items()}
    close = [item for item, score in scores.items() if score >= _NEIGHBOUR_THRESHOLD]
    return sorted(close, key=lambda item: -scores[item])[:_MAX_NEIGHBOURS]


def share_in(short: str, long: str) -> float:
    """The share of one text's words that another holds."""
    words = set(_wording(short).words)
    return len(words.intersection(_wording(long).words)) / len(words)


def distinctive_prefixes(text: str) -> set[str]:
    """Its names, and the beginnings of its longer words, in which "diabetes" and "diabetic" agree."""
    names = (fold(word) for word in _WORD.findall(text)[1:] if word.istitle() and len(word) > 2)
    return {
        word[:_PREFIX_CHARS]
        for word in (*names, *(word for word in _wording(text).words if len(word) >= _PREFIX_CHARS))
    }


def prefixes_in(text: str) -> set[str]:
    """The prefixes of all its words, to compare with `distinctive_prefixes`."""
    return {word[:_PREFIX_CHARS] for word in _WORD.findall(fold(text))}


def subject_words(text: str) -> frozenset[str]:
    """The stems that may tell what a text is about: all but numbers, and words that any text has."""
    words = set(_WORD.findall(fold(text))) - _COMMON_WORDS
    telling = (word for word in words if (len(word) > 2 or not word.isascii()) and not word.isdigit())
    return frozenset(_ENDING.sub("", word) for word in telling)


def gist_of(text: str) -> tuple[str, ...]:
    """The same for texts that differ only in case, punctuation, endings and filler words.

    The ids of derived facts are made of it, and stand in tombstones. So it must never change.
    """
    wording = _wording(text)
    return (str(wording.negations), *wording.words)


def nearly_the_same(one: str, other: str) -> bool:
    """Whether one text only adds a few words to the other, and swaps or visibly negates none."""
    if similarity(one, other) < _DUPLICATE_THRESHOLD or _wording(one).negations != _wording(other).negations:
        return False
    shorter, longer = sorted((_wording(one).words, _wording(other).words), key=len)
    if not set(shorter) <= set(longer) or any(word.isdigit() for word in set(longer) - set(shorter)):
        return False
    return _is_one_rotation([longer.index(word) for word in shorter])


def repeats(texts: Sequence[str], may_pair: Callable[[int, int], bool]) -> Iterator[tuple[int, int]]:
    """The index of each text that another nearly repeats, with that other's index. Two alike name each other.

    Only texts that hold all of its words are compared with it. An inverted index of bit sets finds them.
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
            if may_pair(at, other) and nearly_the_same(texts[at], texts[other]):
                yield at, other
                break
            others &= others - 1


def _is_one_rotation(places: Iterable[int]) -> bool:
    """A clause may move to the front. "Tabs over spaces" and "spaces over tabs" differ."""
    order = list(places)
    return any(order[at:] + order[:at] == sorted(order) for at in range(len(order)))
