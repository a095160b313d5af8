"""A file of entries. Each block keeps the text it was read from, so what is not changed is written back as it was."""

import copy
import json
import re
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

from vaultmem.base import kinds
from vaultmem.base.layout import Layout
from vaultmem.base.names import nfc
from vaultmem.entries.entry import TYPED_PREFIX, Entry, inline, new_id, render, subject_of, unescaped
from vaultmem.notes.properties import find_frontmatter
from vaultmem.notes.text import Source, comment_spans, without_comments, without_spans

_HEADER = re.compile(
    r"[-*+] (?:\\.|[^<\n]|<(?!!-- ))*+<!-- (\{[^\n]*?) -->(?: +\^([A-Za-z0-9-]+))?[ \t]*$", re.MULTILINE
)
_STRUCTURE = re.compile(
    r"#{1,6}(?: |$)|(?:-{3,}|\*{3,}|={7}|[<>|]{7} .*|<!--.*-->|%%.*%%|\^[A-Za-z0-9-]+)[ \t]*$", re.MULTILINE
)
_BLOCK_START = re.compile(r"^(?=[^\s>]|>{7} )", re.MULTILINE)
_QUOTE = re.compile(r"^(?:[ \t]*> ?|[ \t]+)", re.MULTILINE)
_BULLET_OR_BLOCK_ID = re.compile(r"\A(?:[-*+]|\d+[.)])(?:[ \t]+|$)| \^[A-Za-z0-9-]+\Z")

_WRITTEN_LINE = re.compile(r"^(?:[-*+] .*<!-- \{\".*|[ \t]*>.*)", re.MULTILINE)
_WRITTEN_ENTRIES = re.compile(rb"(?:- [^\r\n]* <!-- \{\"[^\r\n]* --> \^[a-z0-9-]+\n(?:  >[^\r\n]*\n)*+)++")
_ANY_COMMENT = re.compile(r'%%|<!--(?! \{")')
REPLACED_HEADING = "## Replaced\n"
_HEADING = re.compile(r"(#{1,6}) +(?:(replaced):?\s*\Z)?", re.IGNORECASE)

_FENCES = ("```", "~~~", "$$")
_FENCE_OPENING = re.compile(r"`{3,}+(?!.*`)|~{3,}|\$\$(?= *\n)")

_KEY_AND_VALUE = re.compile(r"[*_]{0,2}([^:\n]{1,100}?)[*_]{0,2} ?(?:::?|：)[*_]{0,2}(?!//)\s*(\S.*)", re.DOTALL)
_INHERITED_FIELDS = ("kind", "pinned")


class Block(NamedTuple):
    """A stretch of a file's text, and the entry that it holds."""

    raw: str
    entry: Entry | None
    """None for frontmatter, a heading or a comment."""

    @property
    def name(self) -> str:
        """Its entry's id, or else its text."""
        return self.entry.id if self.entry else self.raw.strip()

    @property
    def is_replaced_heading(self) -> bool:
        heading = None if self.entry else _HEADING.match(self.raw)
        return bool(heading and heading[2])


class EntryFile:
    """A Markdown file, parsed into blocks that can be changed and written back.

    Raises UnreadableNote for what is not text. Any text is a valid file of entries.
    """

    def __init__(self, path: str, data: bytes | Source, layout: Layout) -> None:
        self.path = path
        self.kind = layout.kind_of(path)
        top, _, self._owner = (layout.owner_of(path) or "").rpartition("/")
        self._operator = self._owner if top == layout.folders.operators else None
        self._source = data if isinstance(data, Source) else Source.of(data)
        self._has_new_text = False
        self._is_personal = layout.is_personal(path)
        self.blocks = [Block(raw, self._entry_in(raw)) for raw in self._split(self._source.text)]
        self.retired: set[str] = self._below_replaced_heading() if self.kind == kinds.FACT else set()
        """Of facts, the names of the blocks that stand under `## Replaced`."""

    @property
    def entries(self) -> list[Entry]:
        entries = [block.entry for block in self.blocks if block.entry]
        return _with_typed_keys(entries, self.retired) if self.kind == kinds.FACT else entries

    def located(self, line: int = 1) -> Iterator[tuple[int, Block]]:
        """Each block with the number of its first line."""
        for block in self.blocks:
            yield line, block
            line += block.raw.count("\n")

    def headings(self) -> dict[str, str]:
        """The heading under which each entry was typed by hand, by its id. "Peanuts" means little without it."""
        found, heading = {}, ""
        for raw, entry in self.blocks:
            if not entry and re.match("#{1,6} ", raw):
                is_ours = raw.strip() == REPLACED_HEADING.strip()
                heading = "" if is_ours else without_comments(raw).partition("\n")[0].strip("#: ")
            elif entry and not entry.time and heading:
                found[entry.id] = heading
        return found

    def block_of(self, entry: Entry) -> Block:
        """Render an entry as a block for this file, without adding it."""
        self._has_new_text = True
        return Block(
            render(entry, as_section=self.kind == kinds.HOT, of_customer=self._is_personal),
            replace(entry, path=self.path),
        )

    def add(self, entry: Entry) -> None:
        if self.kind == kinds.FACT and entry.replaces:  # No field says what a typed line replaced, so take that over.
            inherited = [id for old in self.entries if old.id in entry.replaces and not old.time for id in old.replaces]
            entry = replace(entry, replaces=(*entry.replaces, *inherited))
        self.blocks.append(self.block_of(entry))

    def remove(self, ids: Iterable[str]) -> None:
        gone = set(ids)
        self.blocks = [block for block in self.blocks if not block.entry or block.entry.id not in gone]

    def replaced_ids(self) -> set[str]:
        """Of facts, those that another replaces or that stand under `## Replaced`. A hot topic leaves its file."""
        if self.kind != kinds.FACT:
            return set()
        entries = self.entries
        retired = {entry.id for entry in entries if entry.id in self.retired}
        return retired.union(*(entry.replaces for entry in entries))

    def _below_replaced_heading(self) -> set[str]:
        """The names of the blocks in the section `## Replaced`. A line that also stands above it is not among them."""
        inside: set[str] = set()
        outside: set[str] = set()
        level = 0
        for block in self.blocks:
            if heading := None if block.entry else _HEADING.match(block.raw):
                if block.is_replaced_heading:
                    level = len(heading[1])
                elif len(heading[1]) <= level:
                    level = 0
            (inside if level else outside).add(block.name)
        return inside - outside

    def history_of(self, ids: Iterable[str]) -> set[str]:
        """All that these entries replaced, directly or not."""
        earlier = {entry.id: entry.replaces for entry in self.entries}
        found = set()
        waiting = [old for id in ids for old in earlier.get(id, ())]
        while waiting:
            if (id := waiting.pop()) not in found:
                found.add(id)
                waiting += earlier.get(id, ())
        return found

    def without_comments(self) -> "EntryFile":
        """The file as its readers see it, for reading only. An entry that is all hidden stays, with no text."""
        if not _ANY_COMMENT.search(self._source.text):
            return self
        visible = copy.copy(self)
        visible.blocks = [
            block._replace(entry=self._visible_entry(block.entry, raw)) if block.entry else block
            for block, raw in zip(self.blocks, self._outside_long_comments(), strict=True)
        ]
        return visible

    def _outside_long_comments(self) -> Iterator[str]:
        """Each block's text, less the comments that someone typed around whole entries.

        A mark within a written entry reaches no further than that entry. Nor does one that is never closed, or
        it would hide all that is added later.
        """
        neutral = _WRITTEN_LINE.sub(lambda line: "_" * len(line[0]), "".join(block.raw for block in self.blocks))
        spans = deque((start, end) for start, end in comment_spans(f"{neutral}\n") if end <= len(neutral))
        start = 0
        for raw, _ in self.blocks:
            end = start + len(raw)
            while spans and spans[0][1] <= start:
                spans.popleft()
            overlapping = takewhile(lambda span: span[0] < end, spans)  # noqa: B023
            yield without_spans(raw, [(max(first - start, 0), last - start) for first, last in overlapping])
            start = end

    def _visible_entry(self, entry: Entry, raw: str) -> Entry:
        """An entry as it reads once the comments in its text are removed."""
        header = _HEADER.search(raw)
        body = header.end() if header else 0
        visible = self._entry_in(raw[:body] + without_comments(raw[body:]))
        return replace(entry, text=visible.text, key=visible.key) if visible else replace(entry, text="")

    def encode(self) -> bytes:
        """The file's bytes. Raises Refused if an editor saved it in an encoding that cannot hold a new entry."""
        text = "".join(block.raw for block in self._arranged())
        source = replace(self._source, raw=text.replace("\n", self._source.newline))
        return source.encode(verify=self._has_new_text)  # Forgetting only removes, and must never be refused.

    def _arranged(self) -> list[Block]:
        """The blocks in the order in which they are written: current facts first, then replaced ones."""
        if self.kind != kinds.FACT:
            return self.blocks
        replaced = self.replaced_ids() | self.retired
        blocks = [block for block in self.blocks if not block.is_replaced_heading]
        past = [block for block in blocks if block.name in replaced]
        current = [block for block in blocks if block.name not in replaced]
        return [*current, Block(REPLACED_HEADING, None), *past] if past else current

    def _split(self, text: str) -> list[str]:
        """The text of each block. A line at the left margin starts one. In a hot cache, a `##` section is one."""
        if text and not text.endswith("\n"):
            text += "\n"
        frontmatter = ""
        if (found := find_frontmatter(text)) and not _HEADER.search(found.yaml):
            frontmatter = text[: len(text) - len(text[found.end :].lstrip("\n"))]  # With the blank lines below it.
        blocks = [raw for raw in _BLOCK_START.split(text[len(frontmatter) :]) if raw]
        blocks = _joined_code_and_tables(blocks)
        if self.kind == kinds.HOT:
            blocks = _joined_into_sections(blocks)
        return [frontmatter, *blocks] if frontmatter else blocks

    def _entry_in(self, raw: str) -> Entry | None:
        """Parse one block. None if it is a heading, a comment or other structure."""
        heading = None
        if self.kind == kinds.HOT and raw.startswith("## "):
            first, _, raw = raw.partition("\n")
            heading, raw = first[3:].strip(), raw.lstrip("\n")
        elif _STRUCTURE.match(raw):
            return None
        if header := _HEADER.match(raw):
            quoted = _without_blank_end(raw[header.end() + 1 :])
            return self._written_entry(header, _QUOTE.sub("", quoted), heading)
        text = raw.strip()
        if not heading and not text.startswith(_FENCES):
            unindented = re.sub(r"\n[ \t]+", "\n", text)
            text = _BULLET_OR_BLOCK_ID.sub("", unindented)
        if not text:
            return None
        return Entry(self._typed_id(heading, text), text, operator=self._operator, key=heading, path=self.path)

    def _written_entry(self, header: re.Match[str], text: str, heading: str | None) -> Entry:
        """An entry that vaultmem wrote, whose header holds its fields. An edited heading renames its key."""
        try:
            fields: dict[str, Any] = json.loads(header[1])
        except (ValueError, RecursionError):
            fields = {}  # A typo in the comment costs its fields, not the entry.
        if fields.pop("escaped", False):
            text = unescaped(text)
        time = _text_or_none(fields.pop("time", None))
        operator = _text_or_none(fields.pop("operator", None))
        key = _text_or_none(fields.pop("key", None))
        project = _text_or_none(fields.pop("project", None))
        if heading and heading != inline(key or ""):
            key = heading
        replaces = _as_ids(fields.pop("replaces", []))
        id = header[2] or self._typed_id(time, text)
        return Entry(id, text, time, operator or self._operator, key, project, replaces, fields, self.path)

    def _typed_id(self, label: str | None, text: str) -> str:
        """The id of an entry that has none in the file, made from its owner and its words."""
        return TYPED_PREFIX + new_id(self._owner, nfc(label or ""), nfc(text))[1:]


def is_appended(source: Source, tail: bytes) -> bool:
    """Whether a file's last bytes are written entries on lines of their own, which read the same alone."""
    if not (source.encoding.startswith("utf-8") and _WRITTEN_ENTRIES.fullmatch(tail)):
        return False
    return source.raw.endswith(f"\n{tail.decode()}")


def appended(source: Source, entries: Iterable[Entry], *, of_customer: bool) -> bytes:
    """A file's bytes with further entries at its end. What it holds is not parsed. Raises Refused, as `encode` does."""
    last_line_end = "\n" if source.text and not source.text.endswith("\n") else ""
    added = last_line_end + "".join(render(entry, of_customer=of_customer) for entry in entries)
    return replace(source, raw=source.raw + added.replace("\n", source.newline)).encode()


def _joined_into_sections(blocks: list[str]) -> list[str]:
    """Join each `##` heading with the blocks below it, up to the next heading or a second written entry."""
    sections: list[list[str]] = []
    for raw in blocks:
        current = sections[-1] if sections else []
        is_in_section = bool(current) and current[0].startswith("## ")
        starts_another = raw.startswith("## ") or (len(current) > 1 and _HEADER.match(raw))
        if is_in_section and not starts_another:
            current.append(raw)
        else:
            sections.append([raw])
    return ["".join(section) for section in sections]


def _as_ids(value: object) -> tuple[str, ...]:
    """The ids in a field, which may have been edited by hand into one id or into anything else."""
    items = value if isinstance(value, list) else [value]
    return tuple(item for item in items if isinstance(item, str))


def _without_blank_end(text: str) -> str:
    lines = text.split("\n")
    while lines and not lines[-1].strip():
        lines.pop()
    return "\n".join(lines)


def _text_or_none(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def _joined_code_and_tables(blocks: list[str]) -> list[str]:
    """Join the blocks of each code fence, formula and table. No fence reaches over an entry that vaultmem wrote."""
    joined: list[list[str]] = []
    opened_at, fence = 0, ""
    for raw in blocks:
        if fence and _HEADER.match(raw):
            fence = ""  # It was never closed, so its lines stay apart.
        if fence and raw.startswith(fence) and not raw.partition("\n")[0].strip(f"{fence[0]} "):
            joined[opened_at:] = [[part for parts in joined[opened_at:] for part in parts] + [raw]]
            fence = ""
        elif raw[0] == "|" and joined and joined[-1][-1][0] == "|" and joined[-1][-1].count("\n") == 1:
            joined[-1].append(raw)
        else:
            if not fence and (opening := _FENCE_OPENING.match(raw)):
                opened_at, fence = len(joined), opening[0]
            joined.append([raw])
    return ["".join(parts) for parts in joined]


def typed_key(entry: Entry) -> str | None:
    """The words before the colon of a typed line, which may be a key."""
    found = None if entry.key or entry.time else _KEY_AND_VALUE.fullmatch(entry.text)
    return found[1] if found else None


def _with_typed_keys(facts: list[Entry], retired: Collection[str]) -> list[Entry]:
    """The facts, where a typed `key: value` has that key and replaces its written value, as `fact set` would.

    The key must be one that a written fact has. In any other line, a colon is only punctuation.
    """
    written: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for fact in facts:
        if fact.key:
            written[subject_of(fact.key, None)].append(fact)
    if not written:
        return facts
    replaced = {id for fact in facts for id in fact.replaces}

    def keyed(fact: Entry) -> Entry:
        found = None if fact.key or fact.time else _KEY_AND_VALUE.fullmatch(fact.text)
        if not found or not (same_key := written.get(subject_of(found[1], None))):
            return fact
        is_current = fact.id not in replaced and fact.id not in retired
        old = [other for other in same_key if is_current and other.id not in replaced]
        fields = {name: other.fields[name] for other in old for name in _INHERITED_FIELDS if name in other.fields}
        return replace(fact, key=found[1], text=found[2], replaces=tuple(other.id for other in old), fields=fields)

    return list(map(keyed, facts))
