"""One passage, and the two forms in which it is indexed. The folder is part of neither, so a move changes nothing."""

import hashlib
import re
from typing import NamedTuple

APPLIES_WHEN = "Applies when"
"""The heading of a passage that comes from a note's `applies_when` property."""

# Not the locale's names: the same note must give the same text on every machine.
_MONTHS = ("January February March April May June July August September October November December").split()  # noqa: SIM905
_LEADING_HEADINGS = re.compile(r"^(?:#{1,6} .*\n+)+(?=.)", re.MULTILINE)
_ADDRESSES = re.compile(
    r"\]\([^()\s]*+\)|\[\[[^\[\]|]*+\||!\[\[[^\[\]]*\.(?:svg|png|jpe?g|gif|webp)[^\[\]]*+\]\]|</?[a-z][^<>\n]*+>"
)
_MARKS = re.compile(r"```\w*+|\[![a-z]++\]|(?<!\S)-(?!\S)|--++|[*`>|\[\]]")
_SPACE_BEFORE_STOP = re.compile(r" (?=[.,:;)]++(?: |$))")  # Where markup was. It would be a token.


class Passage(NamedTuple):
    path: str
    title: str
    kind: str
    heading: str
    start_line: int
    end_line: int
    lead: int
    """How many of its first lines are frontmatter."""
    text: str
    date: str | None
    entry: str | None
    source: str | None
    header: str = ""
    """The first rows of a table that began before this passage."""

    @property
    def in_context(self) -> str:
        """For keywords: every word, after a line with the title, the heading and the date in words."""
        return f"{self._context}\n{self.header}{self.text}"

    @property
    def meaning(self) -> str:
        """For the model: without markup and addresses, which cost a quarter of the time and mean little."""
        text = self.header + self.text
        if self.heading and not self.entry:
            text = _LEADING_HEADINGS.sub("", text, 1)
        words = _MARKS.sub(" ", _ADDRESSES.sub(" ", text)).split()
        return f"{self._context}\n{_SPACE_BEFORE_STOP.sub('', ' '.join(words))}"

    @property
    def key(self) -> int:
        """The hash of the exact text that is embedded."""
        return int.from_bytes(hashlib.sha256(self.meaning.encode()).digest()[:8]) >> 1

    @property
    def body(self) -> str:
        """The text without its frontmatter."""
        return "".join(self.text.split("\n", self.lead)[self.lead :])

    @property
    def _context(self) -> str:
        heading = self.heading.removeprefix(self.title + " > ") if self.entry or self.heading != self.title else ""
        day = f"{int(self.date[8:])} {_MONTHS[int(self.date[5:7]) - 1]} {self.date[:4]}" if self.date else ""
        return " | ".join(filter(None, (None if self.entry else self.title, " ".join(heading.split()), day)))
