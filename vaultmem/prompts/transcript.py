"""A person's messages in the order in which they were said: which one answers which, and what each of them tells."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import cached_property
from itertools import dropwhile, groupby, islice
from typing import NamedTuple

from vaultmem.base import kinds
from vaultmem.base.clock import Clock
from vaultmem.base.errors import UnreadableNote
from vaultmem.base.layout import MESSAGES
from vaultmem.entries.entry import Entry
from vaultmem.entries.store import EntryStore
from vaultmem.index.passage import Passage
from vaultmem.memory.people.messages import day_of
from vaultmem.search.conversation import is_filler

_CLAUSE = re.compile(r"¿[^¿?.!\n]*\??|[^¿?？؟.。!！,，;\n]+[?？؟]?")
_QUESTION_MARKS = ("?", "？", "؟")
_FIRST_PERSON = re.compile(
    r"""\b(?:i|me|my|mine|we|our|us
    |yo|m[ií]|mis|nos|nuestr[oa]s?|soy|estoy|tengo|vivo|trabajo|llevo|puedo|prefiero|\w+[aei]mos|\w{3,}[éí]
    |eu|meus?|minhas?|noss[oa]s?|sou|estou|tenho|moro|posso
    |je|j|moi|mon|ma|mes|nous|notre|ich|mich|mir|mein\w*|wir|unser\w*|io|mio|mia|sono|ho
    |я|меня|мне|мой|моя|мы)\b|[我私]""",
    re.IGNORECASE | re.VERBOSE,
)
"""Spanish and Portuguese often leave out the pronoun, so common verbs and endings count too."""
_NAME_OR_NUMBER = re.compile(r"\d|[\w,] [A-ZÀ-Þ][a-zß-ÿ]")
_MOST_IN_A_ROW = 3  # Messages that count as one answer.


def asks(text: str) -> bool:
    """Whether a text holds a question, other than a courtesy such as "anything else?"."""
    return any(_is_question(clause) and not is_filler(clause) for clause in _CLAUSE.findall(text))


def statements_in(text: str) -> Iterator[str]:
    """The clauses that are no question and no courtesy."""
    return (clause for clause in _CLAUSE.findall(text) if not _is_question(clause) and not is_filler(clause))


def is_about_oneself(text: str) -> bool:
    return any(map(_FIRST_PERSON.search, statements_in(text)))


def has_name_or_number(text: str) -> bool:
    """As a lasting fact often has: a street, a town, an age."""
    return bool(_NAME_OR_NUMBER.search(text))


def _is_question(clause: str) -> bool:
    return clause.startswith("¿") or clause.endswith(_QUESTION_MARKS)


class _Said(NamedTuple):
    entry: Entry
    start_line: int
    end_line: int

    def passage(self) -> Passage:
        entry = self.entry
        title, role = entry.path.rpartition("/")[2].removesuffix(".md"), entry.field_text("role") or ""
        place = (entry.path, title, kinds.MESSAGE.name, role, self.start_line, self.end_line)
        return Passage(*place, 0, entry.text, (entry.time or "")[:10] or day_of(entry.path), entry.id, None)


class Transcript:
    """Messages as passages, in which no secret is masked yet. It reads a day's files when they are first needed."""

    def __init__(self, store: EntryStore, clock: Clock) -> None:
        self._store = store
        self._clock = clock
        self._read: dict[str, dict[str | None, _Said]] = {}

    def before(self, passage: Passage) -> Passage | None:
        """The message that this one follows, if another speaker wrote it."""
        previous = next(self._onwards(passage, -1), None)
        return previous if previous and previous.heading != passage.heading else None

    def after(self, passage: Passage) -> Iterator[Passage]:
        return self._onwards(passage, 1)

    def answer(self, passage: Passage) -> list[Passage]:
        """What the next speaker said, in one message or a few."""
        for role, run in groupby(self.after(passage), key=lambda other: other.heading):
            if role != passage.heading:
                return list(islice(run, _MOST_IN_A_ROW))
        return []

    def newest_first(self) -> Iterator[Passage]:
        for day in sorted(self._paths, reverse=True):
            yield from (said.passage() for said in reversed(self._of_day(day).values()))

    def in_order(self, passages: list[Passage]) -> list[Passage]:
        """Messages of one day, oldest first. Each operator has a file, so staff's answer lies apart."""
        if len({passage.path for passage in passages}) == 1:
            return sorted(passages, key=lambda passage: passage.start_line)
        places = {id: at for at, id in enumerate(self._of_day(passages[0].date or ""))}
        return sorted(passages, key=lambda passage: places.get(passage.entry, -1))

    def _onwards(self, passage: Passage, step: int) -> Iterator[Passage]:
        """The further messages of its conversation, forwards or backwards, as far as the adjacent day."""
        day = day_of(passage.path) or ""
        if start := self._of_day(day).get(passage.entry):
            days = [day, str(date.fromisoformat(day) + timedelta(days=step))] if day else [day]
            in_order = (said for each in days for said in list(self._of_day(each).values())[::step])
            further = islice(dropwhile(lambda said: said is not start, in_order), 1, None)
            conversation = start.entry.field_text("conversation")
            yield from (said.passage() for said in further if said.entry.field_text("conversation") == conversation)

    @cached_property
    def _paths(self) -> dict[str, list[str]]:
        by_day = defaultdict(list)
        for path in self._store.paths(MESSAGES):
            by_day[day_of(path) or ""].append(path)
        return by_day

    def _of_day(self, day: str) -> dict[str | None, _Said]:
        """By id, oldest first."""
        if day not in self._read:
            paths = self._paths.get(day, [])
            messages = [said for path in paths for said in self._of_file(path)]
            if len(paths) > 1:
                now = self._clock.now()
                messages.sort(key=lambda said: self._clock.read(said.entry.time) or now)
            self._read[day] = {said.entry.id: said for said in messages}
        return self._read[day]

    def _of_file(self, path: str) -> Iterator[_Said]:
        with suppress(UnreadableNote):  # The search warns of it.
            for line, (raw, entry) in self._store.read(path).located():
                if entry and entry.text:
                    yield _Said(entry, line, line + raw.rstrip().count("\n"))
