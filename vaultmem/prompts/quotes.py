"""How a passage stands in a recall block: quoted, or pointed to in one line."""

import re
from dataclasses import replace

from vaultmem.base import kinds
from vaultmem.base.results import Hit, Pointer
from vaultmem.base.wording import one_line
from vaultmem.index.terms import matching_words
from vaultmem.notes.prose import opening, without_code_and_tables
from vaultmem.prompts.blocks import as_reference
from vaultmem.search.hits import searched_terms
from vaultmem.search.scorer import ScoredHit

_POINTER_CHARS = 90
_LEADING_HEADINGS = re.compile(r"\A(?:\s*#{1,6} .*(?:\n|\Z))+")
_EMBED = re.compile(r"!\[\[[^\[\]]*\]\]")
_PICTURE = re.compile(r"(?i)\S+\.(?:png|jpe?g|gif|webp|svg|avif)")
# An item's first line says these already, or they only file the note.
_UNTOLD_PROPERTIES = frozenset(
    {"type", "title", "date", "created", "updated", "project", "tags", "aliases", "cssclasses", "applies_when"}
)
_MOST_PROPERTIES = 8
_SHORTEST_MATCH = 3
"""A shorter part of a value, such as a date's day, matches by chance."""


def quoted_hit(found: ScoredHit, *, with_properties: bool = True) -> Hit:
    """The hit as it is quoted: with no frontmatter or heading, but with the properties that the query asks for."""
    passage = found.ranked.opening or found.ranked.passage
    body = passage.body if passage.entry else _LEADING_HEADINGS.sub("", passage.body)
    if not _EMBED.sub("", body).strip():
        body = ""  # Only Obsidian can show what it embeds.
    properties = _properties(found, body) if with_properties or not body.strip() else []
    text = "\n".join([*properties, passage.header + body]).strip()
    start = passage.start_line if properties else min(passage.start_line + passage.lead, passage.end_line)
    return replace(found.hit, start_line=start, end_line=passage.end_line, heading=passage.heading, text=text)


def quote(hit: Hit, replaces: str | None) -> str:
    where = hit.source if hit.kind == kinds.SESSION.name else _section(hit)
    kind = hit.kind.strip("[]")  # A `type` may be a link.
    about = ", ".join(filter(None, (kind, hit.date or "undated", where, replaces and f"replaces {replaces}")))
    return "- " + as_reference(one_line(f"{hit.path}:{hit.start_line} ({about})") + "\n" + hit.text)


def pointer_to(found: ScoredHit) -> Pointer:
    hit = quoted_hit(found, with_properties=False)
    section = _section(hit).rpartition(" > ")[2]
    if hit.page and section != f"Page {hit.page}":
        section = f"Page {hit.page}, {section}"
    words = opening(without_code_and_tables(hit.text), max(_POINTER_CHARS - len(section), _POINTER_CHARS // 2))
    return Pointer(hit.path, hit.title, hit.start_line, ": ".join(filter(None, (section, words))))


def pointer_line(pointer: Pointer) -> str:
    title = "" if pointer.title in pointer.path else f" ({pointer.title})"
    return "- " + as_reference(one_line(f"{pointer.path}:{pointer.line}{title} {pointer.text}"))


def _section(hit: Hit) -> str:
    """Its headings, less the one that only repeats the note's title."""
    headings = hit.heading.split(" > ")
    return " > ".join(headings[1:] if headings[0].casefold() == hit.title.casefold() else headings)


def _properties(found: ScoredHit, body: str) -> list[str]:
    """A line for each property whose name the query holds, or whose value alone matched. With no body, for each."""
    profile, wanted = found.ranked.profile, searched_terms(found.forms)
    if not profile:
        return []
    said = {word.casefold() for word in matching_words(f"{found.hit.title} {body}", wanted)}
    lines = []
    for name, value in profile.properties.items():
        if not value or name.lower() in _UNTOLD_PROPERTIES:
            continue
        in_value = {word.casefold() for word in matching_words(value, wanted) if len(word) >= _SHORTEST_MATCH}
        was_found_by_it = found.ranked.passage.lead and in_value - said
        if matching_words(name, wanted) or was_found_by_it or not (body.strip() or _PICTURE.fullmatch(value)):
            lines.append(f"{name}: {value}")
    return lines[:_MOST_PROPERTIES]
