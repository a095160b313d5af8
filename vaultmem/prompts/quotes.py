"""A passage of a note as recall quotes it, or points to it. What would waste attention or mislead is left out."""

import re
from dataclasses import replace

from vaultmem.base import kinds
from vaultmem.base.search_results import Hit, Pointer
from vaultmem.base.wording import as_reference, one_line
from vaultmem.index.passage import Passage
from vaultmem.index.profile import Profile
from vaultmem.index.terms import matching_words
from vaultmem.notes.markdown import Markdown
from vaultmem.notes.note import is_outcome_heading
from vaultmem.notes.prose import opening, says_something, without_code_and_tables, without_link_definitions
from vaultmem.notes.statuses import Status
from vaultmem.search.ranking import searched_terms
from vaultmem.search.scorer import ScoredHit

_POINTER_CHARS = 90
_ONLY_PROPOSED = "Only proposed:"
_TRAILING_HEADINGS = re.compile(r"(?:\n#{1,6} .*\s*)+\Z")
_OPTIONS = re.compile(r"(?i)option|alternativ|considered|rejected|pros and cons|opci[oó]n|descartad")
_PICTURE = re.compile(r"(?i)\S+\.(?:png|jpe?g|gif|webp|svg|avif)")
# An item's first line says these already, or they only file the note.
_OMITTED_PROPERTIES = frozenset(
    {"type", "title", "date", "created", "updated", "project", "tags", "aliases", "cssclasses", "applies_when"}
)
_MOST_PROPERTIES = 8
_SHORTEST_MATCH_CHARS = 3
"""A shorter part of a value, such as a date's day, matches by chance."""


def quoted_hit(found: ScoredHit, *, with_properties: bool = True) -> Hit:
    """The hit as it is quoted: with no frontmatter or heading, but with the properties that the query asks for."""
    passage = found.ranked.opening or found.ranked.passage
    body = passage.body if passage.entry else _quotable(passage, found.ranked.profile)
    properties = _properties(found, body) if with_properties or not body else []
    text = "\n".join([*properties, *_outcome(found, body), passage.header + body]).strip()
    start = passage.start_line if properties else min(passage.start_line + passage.lead, passage.end_line)
    return replace(found.hit, start_line=start, end_line=passage.end_line, heading=passage.heading, text=text)


def _quotable(passage: Passage, profile: Profile | None) -> str:
    """Without diagrams and link definitions. Nothing, if only links, headings or placeholders are left."""
    diagrams = profile.diagrams if profile else []
    numbered = enumerate(passage.body.split("\n"), passage.start_line + passage.lead)
    lines = (line for at, line in numbered if not any(first <= at <= last for first, last in diagrams))
    text = _without_leading_headings(without_link_definitions("\n".join(lines)))
    return _TRAILING_HEADINGS.sub("", text).strip("\n") if says_something(text) else ""


def _outcome(found: ScoredHit, body: str) -> list[str]:
    """What a decision chose, to go before any other part of it. That part may argue for what was rejected."""
    profile, headings = found.ranked.profile, (found.ranked.opening or found.ranked.passage).heading.split(" > ")
    is_proposed = bool(profile and profile.status == Status.PROPOSED)
    if not (body and profile and profile.outcome) or is_outcome_heading(headings[-1]):
        return [_ONLY_PROPOSED] if body and is_proposed and found.ranked.passage.kind == kinds.DECISION.name else []
    is_decision = found.ranked.passage.kind == kinds.DECISION.name or any(map(_OPTIONS.search, headings))
    return [f"{_ONLY_PROPOSED if is_proposed else 'Decided:'} {profile.outcome}"] if is_decision else []


def _without_leading_headings(text: str) -> str:
    lines, start = text.split("\n"), 0
    for heading in Markdown(text).headings:
        if any(map(str.strip, lines[start : heading.line - 1])) or not lines[heading.line - 1].lstrip().startswith("#"):
            break
        start = heading.line
    return "\n".join(lines[start:])


def quote(hit: Hit, replaces: str | None) -> str:
    kind = hit.kind.strip("[]")  # A `type` may be a link.
    about = ", ".join(filter(None, (kind, hit.date or "undated", _section(hit), replaces and f"replaces {replaces}")))
    place = hit.path if hit.repository and hit.kind == "commit" else f"{hit.path}:{hit.start_line}"
    return "- " + as_reference(one_line(f"{place} ({about})") + "\n" + hit.text)


def pointer_to(found: ScoredHit) -> Pointer:
    hit = quoted_hit(found, with_properties=False)
    section = _section(hit).rpartition(" > ")[2]
    if hit.page and section != f"Page {hit.page}":
        section = f"Page {hit.page}, {section}"
    words = opening(without_code_and_tables(hit.text), max(_POINTER_CHARS - len(section), _POINTER_CHARS // 2))
    if section and words.startswith(("Decided:", _ONLY_PROPOSED)):  # Those words are not the section's.
        return Pointer(hit.path, hit.title, hit.start_line, f"{words} (see {section})")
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
    # Under an empty heading nobody has filled in a template. But only Obsidian can show what a note embeds.
    is_all_properties = not body and (not _section(found.hit) or "![[" in found.ranked.passage.body)
    said = {word.casefold() for word in matching_words(f"{found.hit.title} {body}", wanted)}
    lines = []
    for name, value in profile.properties.items():
        if not value or name.lower() in _OMITTED_PROPERTIES:
            continue
        in_value = {word.casefold() for word in matching_words(value, wanted) if len(word) >= _SHORTEST_MATCH_CHARS}
        was_found_by_it = found.ranked.passage.lead and in_value - said
        if matching_words(name, wanted) or was_found_by_it or (is_all_properties and not _PICTURE.fullmatch(value)):
            lines.append(f"{name}: {value}")
    return lines[:_MOST_PROPERTIES]
