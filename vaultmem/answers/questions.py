"""A customer's message as one question or a few, without its courtesies, each with the earlier words it may need."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import regex

from vaultmem.answers.languages import FUNCTION_WORDS, plain, says, wording
from vaultmem.index.keywords import Forms
from vaultmem.index.terms import WORD, matching_words, phrase_terms
from vaultmem.search.conversation import is_follow_up, is_greeting
from vaultmem.search.forms import TYPO

_POLITE = wording("greeting", "thanks")
_COURTESY = wording("greeting", "thanks", "assent")
# "Fine" or "vale" is a courtesy only as a clause of its own. POSIX matching takes "hi there" whole, and not just "hi".
_OPENING = regex.compile(
    rf"(?:\W*(?:{_POLITE}(?!-)|{_COURTESY}(?= ?[,.!]|\W*$|\W+{_POLITE})))*[\s,.!:;?]*", regex.POSIX
)
_CLOSING = re.compile(rf"(?:[\s,]+{wording('thanks')}[.!]*){{1,3}}\W*$")
_SMALL_TALK = regex.compile(rf"(?:\W*+{_COURTESY}){{0,8}}\W*")
AND = r"(?:and|also|&|y|e|tambien|tambem|und|et)"
_GOES_ON = re.compile(rf"\W*(?:(?:{AND}|(?:what|how) about)\b\W*)+")
_SHORTEST_TYPO = 6  # Letters. One letter away from a shorter word there is too often another thing.
_MOST_EARLIER_MESSAGES = 3
_EARLIER_MESSAGE_CHARS = 200
_SHORTHAND = {
    "u": "you",
    "r": "are",
    "ur": "your",
    "whats": "what is",
    "wheres": "where is",
    "i": "I",
    "im": "I am",
    "dont": "don't",
    "cant": "can't",
    "abt": "about",
    "vc": "você",
    "vcs": "vocês",
    "qto": "quanto",
    "q": "que",
}
_LOWER_WORD = re.compile(r"(?<![\w'’-])[a-z]+(?![\w'’$-])")


class Question(NamedTuple):
    text: str
    language: str
    earlier: str = ""
    """The messages before it, back to one that stands alone."""

    @property
    def is_follow_up(self) -> bool:
        return bool(self.earlier) and is_follow_up(self.text)

    @property
    def is_elliptical(self) -> bool:
        """Like "and the large one?", which names a thing but not what is asked of it."""
        return not _asks(_GOES_ON.sub("", plain(self.text), 1) if self._goes_on else self.text, self.language)

    @property
    def may_stand_alone(self) -> bool:
        """Like "is there parking?", which only looks like a follow-up."""
        points_back = says("pronoun", self.text, self.language) or (self._goes_on and self.is_elliptical)
        return not points_back and bool(subject_of(self.text, self.language))

    @property
    def _goes_on(self) -> bool:
        return bool(_GOES_ON.match(plain(self.text)))

    @property
    def in_context(self) -> str:
        """After what the earlier messages were about. What they asked of it counts only if this one does not say."""
        earlier = spelt_out(self.earlier)
        if self.is_follow_up and not self.is_elliptical:
            earlier = " ".join(subject_of(earlier, self.language)) + ":"
        return f"{earlier} {spelt_out(self.text)}"


class Subject(NamedTuple):
    """The words that say what a question is about."""

    words: Sequence[str]
    forms: Forms
    """The search's: each with other endings, and spelt right if the site does not know it."""

    def held_by(self, text: str) -> set[str]:
        text = f"{text} {text.replace('-', '')}"
        return {word for word in self.words if self._is_in(word, text)}

    def missing_from(self, text: str) -> list[str]:
        held = self.held_by(text)
        return [word for word in self.words if word not in held]

    def _is_in(self, word: str, text: str) -> bool:
        if has_digit(word):  # "28cm" is in "28 cm", but "K20" is not in "K200".
            runs = "[ -]?".join(map(re.escape, re.findall(r"\d+|\D+", plain(word))))
            return bool(re.search(rf"(?<!\d)(?<!\d[.,]){runs}(?![.,]?\d)", plain(text)))
        terms = phrase_terms(word)
        forms = (pair for term in terms for pair in self.forms.get(term, {}).items())
        others = (form for form, weight in forms if weight > TYPO or len(word) >= _SHORTEST_TYPO)
        return bool(matching_words(text, frozenset([*terms, *others])))


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def is_small_talk(message: str) -> bool:
    """A greeting, thanks or "ok", which asks nothing."""
    is_in_another_language = is_greeting(message) and not says("asks_what", message)
    return is_in_another_language or bool(_SMALL_TALK.fullmatch(plain(" ".join(message.split()))))


def without_courtesies(message: str) -> str:
    """On one line, without a greeting before it or thanks after it."""
    message = " ".join(message.split())
    opening = _OPENING.match(plain(message))
    rest = message[opening.end() if opening else 0 :]
    closing = _CLOSING.search(plain(rest))
    return rest[: closing.start() if closing else None] or message


def questions_in(message: str, language: str, before: Sequence[str]) -> list[Question]:
    """`before` are the asker's earlier messages, oldest first."""
    in_sentences = re.sub(r"(?<=\w)\s*\n", ". ", message.strip())
    parts = list(dict.fromkeys(_parts(without_courtesies(in_sentences), language)))
    return [Question(part, language, _earlier([*before, *parts[:at]])) for at, part in enumerate(parts)]


def subject_of(text: str, language: str) -> list[str]:
    """The words that say what a question is about, as they were typed."""
    asking = {word for found in re.finditer(wording("price"), plain(text)) for word in found[0].split()}
    return [word for word in WORD.findall(text) if plain(word) not in FUNCTION_WORDS[language] | asking]


def spelt_out(text: str) -> str:
    """A question as the models met them in training: in full words, with a capital and a question mark."""
    text = _LOWER_WORD.sub(lambda word: _SHORTHAND.get(word[0], word[0]), text.lower() if text.isupper() else text)
    return text[:1].upper() + text[1:] + ("?" if text[-1:].isalnum() else "")


def tail_of(message: str) -> str:
    """As much of an earlier message as a follow-up is searched with."""
    return without_courtesies(message[-_EARLIER_MESSAGE_CHARS:])


def _opening(language: str) -> str:
    """A pattern for the first word of a question."""
    return rf"(?:¿|{wording('asks_what', 'asks_whether', language=language)})"


def _asks(text: str, language: str) -> bool:
    return bool(re.match(rf"\W*?(?:{AND}\W+)*{_opening(language)}", plain(text))) or says("price", text)


def _parts(message: str, language: str) -> list[str]:
    """Its questions. A sentence that asks nothing stays with the next question, or else with the last."""
    joint = rf"(?<!,[^.?!]*),|,?(?: {AND}){{1,2}},?"  # A sentence's second comma only ends an aside.
    boundary = rf"(?<=[?？])(?![?？]) ?|(?<=[.!])(?<!\b\w\.) |(?:{joint}) (?={_opening(language)} ?\S)"
    cuts = [found.span() for found in regex.finditer(boundary, plain(message))]
    spans: list[tuple[int, int]] = []
    is_open = False  # Whether the last span still lacks its question.
    for start, end in zip([0, *(end for _, end in cuts)], [*(start for start, _ in cuts), len(message)], strict=True):
        text = message[start:end]
        if not is_small_talk(text):
            spans.append((spans.pop()[0] if is_open else start, end))
            is_open = not (text.endswith(("?", "？")) or _asks(text, language))
    if is_open and spans[1:]:
        spans[-2:] = [(spans[-2][0], spans[-1][1])]
    return [message[start:end] for start, end in spans] or [message]


def _earlier(messages: Sequence[str]) -> str:
    kept: list[str] = []
    for words in map(tail_of, reversed(messages[-2 * _MOST_EARLIER_MESSAGES :])):
        if not is_small_talk(words):
            kept.insert(0, words)
            if len(kept) == _MOST_EARLIER_MESSAGES or not is_follow_up(words):
                break
    return " ".join(kept)
