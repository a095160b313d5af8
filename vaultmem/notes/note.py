"""One parsed note."""

import copy
import html
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from vaultmem.base.dates import date_in, valid_day
from vaultmem.base.errors import NotFound
from vaultmem.base.names import fold, nfc
from vaultmem.notes.properties import BrokenFrontmatter, Properties, as_texts, find_frontmatter, load_properties
from vaultmem.notes.text import Source, version_of, without_comments

if TYPE_CHECKING:
    from vaultmem.notes.markdown import Heading, Markdown

More = ParamSpec("More")
Result = TypeVar("Result")

_KEPT_NOTES, _KEPT_NOTE_BYTES = 3000, 20_000
_DATE_PROPERTIES = ("date", "fecha", "datum", "created", "published", "updated", "modified")
_SEPARATORS = re.compile(r"(?<!\d)[ _.-]+|[ _.-]+(?!\d)")
_PROPERTY_AFFIXES = re.compile(r"^(?:date|last)[ _-]?(?=.)|[ _-]?(?:at|on|date|time)$(?<=.{5})")
_UNSHOWN = re.compile(
    r"(?<=\])\((?:[^()]|\([^()]*\))*\)|(?<=\])\[[^\[\]]*\]"  # Where a link leads.
    r"|\[\[[^\[\]|]*\||\[\^[^\[\]]*\]|</?[A-Za-z][^<>]*>"  # A wikilink's target, a footnote, a tag of HTML.
    r"|\{#[\w-]+\}|\^[\w-]+\Z"  # Ids.
)

_OUTCOME_HEADING = re.compile(
    r"(?i)(?:the |la )?(?:decisi[oó]n|d[eé]cision|decis[aã]o|entscheidung|outcome|what we (?:decided|chose))\b"
    r"(?! (?:drivers|criteria|makers|log|records?)\b)"
)


def stem_of(path: str) -> str:
    """A file's name as a link has it: only a note's is without its suffix."""
    name = path.rpartition("/")[2]
    return nfc(name[: -len(".md")] if name[-3:].lower() == ".md" else name)


def name_key(path: str) -> str:
    """Equal for `Launch Plan.md` and `launch-plan.md`, in any folder. `1-11` and `11-1` stay apart."""
    return _SEPARATORS.sub("", fold(stem_of(path)))


class Note:
    """A note's text, properties and structure. Broken frontmatter is only noted, in `broken`.

    Raises UnreadableNote for what is not text or is past a limit.
    """

    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.version = version_of(data)
        self.source: Source = Source.of(data)
        self.text = self.source.text
        self.properties: Properties = {}
        self.broken: BrokenFrontmatter | None = None
        self.body_start = 0
        self.results: dict[object, Any] = {}
        """Of each function that is called `once_for_each_note`."""
        if found := find_frontmatter(self.text):
            try:
                loaded = load_properties(found.yaml)
            except BrokenFrontmatter as broken:
                self.broken, loaded = broken, {}
            if loaded is not None:
                self.properties, self.body_start = loaded, found.end
        self._by_lower_name = {name.lower(): value for name, value in self.properties.items()}

    def values(self, *names: str) -> list[str]:
        """The values of these properties as texts, whatever the case of their names."""
        return [text for name in names for text in as_texts(self._by_lower_name.get(name))]

    def value(self, name: str) -> str:
        return next(iter(self.values(name)), "")

    def salvaged_values(self, name: str) -> list[str]:
        """A property's values, even where a typo elsewhere has broken the frontmatter, or its value is nested.

        For the properties that keep a note out of prompts: a typo must not bring it in.
        """
        value = self._by_lower_name.get(name)
        if isinstance(value, dict):
            return [str(value)]
        if not self.broken:
            return as_texts(value)
        lines = re.findall(rf"(?im)^[ \t]*{name}:[ \t]*(\S.*)", self.text[: self.body_start])
        return [part.strip("\"'[] ") for line in lines for part in line.split(",")]

    def without_comments(self) -> "Note":
        """The note as its readers see it. Every line keeps its number. It is for reading only."""
        return self.with_body(without_comments(self.body))

    def with_body(self, body: str) -> "Note":
        """The same note with another body of as many lines. It is for reading only."""
        if body == self.body:
            return self
        visible = copy.copy(self)
        visible.text = self.text[: self.body_start] + body
        visible.results = {}
        for derived in ("markdown", "lines", "_heading_forms"):
            vars(visible).pop(derived, None)
        return visible

    @property
    def body(self) -> str:
        return self.text[self.body_start :]

    @property
    def warning(self) -> str | None:
        if self.broken is None:
            return None
        return f"{self.path}:{self.broken.line}: broken frontmatter ({self.broken}). Mend it to use its properties."

    @cached_property
    def markdown(self) -> "Markdown":
        from vaultmem.notes.markdown import Markdown

        return Markdown(self.text, self.body_start)

    @cached_property
    def title(self) -> str:
        return " ".join(self.value("title").split()) or stem_of(self.path)

    @cached_property
    def date(self) -> str | None:
        """The date that a property gives, else one in the note's path."""
        return self.stated_date or date_in(stem_of(self.path)) or _date_of_folders(self.path)

    @cached_property
    def stated_date(self) -> str | None:
        """From a property. `created_at`, `dateCreated` and `Created time` all count as `created`."""
        plain_names = {name: _PROPERTY_AFFIXES.sub("", name) for name in self._by_lower_name}
        names = (name for wanted in _DATE_PROPERTIES for name in plain_names if plain_names[name] == wanted)
        return next(filter(None, map(date_in, self.values(*names))), None)

    @property
    def aliases(self) -> list[str]:
        aliases = []
        for name in ("aliases", "alias"):
            in_one_text = isinstance(self._by_lower_name.get(name), str)
            aliases += self.value(name).split(",") if in_one_text else self.values(name)
        return [alias.strip() for alias in aliases if alias.strip()]

    @property
    def listed_tags(self) -> list[str]:
        """Those among its properties."""
        return [tag for text in self.values("tags", "tag") for tag in re.findall(r"[^\s,#]+", text)]

    @property
    def tags(self) -> list[str]:
        return list(dict.fromkeys(self.listed_tags + self.markdown.tags))

    @cached_property
    def lines(self) -> list[str]:
        return self.text.removesuffix("\n").split("\n")

    def section(self, anchor: str) -> tuple[int, int]:
        """The first and last line of `Heading`, `Heading#Subheading` or `^block`. Raises NotFound."""
        if anchor.startswith("^"):
            return self._block(anchor[1:].lower())
        first, last, level = 1, len(self.lines), 0
        headings = self.markdown.headings
        is_one_heading = any(h.text.lower() == nfc(anchor).strip().lower() for h in headings)  # As in "C# tips".
        names = [anchor] if is_one_heading else [name for name in anchor.split("#") if name]
        for name in names:
            within = [h for h in headings if first <= h.line <= last and h.level > level]
            heading = _heading_named(nfc(name), within)
            if heading is None:
                known = ", ".join(h.text for h in within[:20]) or "none"
                raise NotFound(f"{self.path} has no heading {name!r}. Its headings there: {known}.")
            first, level = heading.line, heading.level
            last = next((h.line - 1 for h in within if h.line > first and h.level <= level), last)
        return first, last

    def has_anchor(self, anchor: str) -> bool:
        """Whether `section` would find it. A note may have thousands of headings, and as many links to them."""
        if anchor.startswith("^"):
            return anchor[1:].lower() in self.markdown.block_ids
        if "#" not in anchor:
            return any(form(nfc(anchor)) in self._heading_forms[form] for form in _HEADING_FORMS)
        with suppress(NotFound):
            return bool(self.section(anchor))
        return False

    @cached_property
    def _heading_forms(self) -> dict[object, set[str]]:
        return {form: {form(heading.text) for heading in self.markdown.headings} for form in _HEADING_FORMS}

    def _block(self, block_id: str) -> tuple[int, int]:
        first = last = self.markdown.block_ids.get(block_id, 0)
        if not last:
            raise NotFound(f"{self.path} has no block ^{block_id}.", "Read the whole note to see its blocks.")
        lines = ["", *self.lines, ""]
        if lines[first].strip().lower() == f"^{block_id}" and first > 2 and not lines[first - 1].strip():
            first -= 2
        elif re.match(r"\s*(?:[-*+]|\d+[.)]) ", lines[first]):
            indent = len(lines[first]) - len(lines[first].lstrip()) + 1
            while lines[last + 1][:indent].isspace():
                last += 1
            return first, last
        top = self.text.count("\n", 0, self.body_start) + 1
        while first > top and lines[first - 1].strip() and not lines[first - 1].startswith("#"):
            first -= 1
        return first, last


def _date_of_folders(path: str) -> str | None:
    """As in journal/2026/03/17.md."""
    found = re.search(r"(?:^|/)(\d{4})[/-](\d\d?)(?:\D[^/]*)?/(\d\d?)(?!\d)[^/]*\Z", path)
    return valid_day(*map(int, found.groups())) if found else None


def _heading_named(name: str, headings: "list[Heading]") -> "Heading | None":
    """One that is spelt just so, else one that is spelt alike, else one that reads alike."""
    for form in _HEADING_FORMS:
        for heading in headings:
            if form(heading.text) == form(name):
                return heading
    return None


def _letters_and_digits(heading: str) -> str:
    """Obsidian drops punctuation and formatting from a heading when it links to it."""
    return "".join(filter(str.isalnum, fold(heading))) or heading


def _as_shown(heading: str) -> str:
    return _letters_and_digits(html.unescape(_UNSHOWN.sub("", heading)))


_HEADING_FORMS = (str.strip, _letters_and_digits, _as_shown)


def sections_of(note: Note) -> list[tuple[str, str]]:
    """Each heading with the text below it. The first has no heading, or only the note's title."""
    headings, lines = note.markdown.headings, note.lines
    if headings and headings[0].level == 1:
        headings = headings[1:]
    starts = [note.text.count("\n", 0, note.body_start), *(heading.line for heading in headings)]
    ends = [*(heading.line - 1 for heading in headings), len(lines)]
    names = ["", *(heading.text for heading in headings)]
    return [(name, "\n".join(lines[start:end])) for name, start, end in zip(names, starts, ends, strict=True)]


def outcome_of(note: Note) -> str:
    """The part of a decision that says what was chosen."""
    return outcome_section_of(note) or note.body


def outcome_section_of(note: Note) -> str:
    sections = sections_of(note)
    return next((text for heading, text in sections if is_outcome_heading(heading) and text.strip()), "")


def is_outcome_heading(heading: str) -> bool:
    return bool(_OUTCOME_HEADING.match(heading))


def shared_note(path: str, data: bytes) -> Note:
    """For reading only. A watcher or a server parses a short note once, however many calls go through all of them."""
    return _kept_note(path, data) if len(data) <= _KEPT_NOTE_BYTES else Note(path, data)


def once_for_each_note(
    function: Callable[Concatenate[Note, More], Result],
) -> Callable[Concatenate[Note, More], Result]:
    """Keep its result for as long as the note lives, and while the other arguments stay the same."""

    def kept(note: Note, /, *more: More.args, **named: More.kwargs) -> Result:
        known: tuple[object, Result] | None = note.results.get(kept)
        if not known or known[0] != (more, named):
            known = note.results[kept] = (more, named), function(note, *more, **named)
        return known[1]

    return kept


_kept_note = lru_cache(maxsize=_KEPT_NOTES)(Note)
