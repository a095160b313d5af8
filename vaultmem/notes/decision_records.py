"""Decision records as adr-tools and MADR write them, whose date and status stand in their text."""

import re
from urllib.parse import unquote

from vaultmem.base.dates import date_in
from vaultmem.base.wording import one_line, shortened
from vaultmem.notes.note import Note

FOLDER = re.compile(r"(?i)(?:^|/)(?:adrs?|decisions|decision[-_]records|architecture[-_]decisions)/")
_HEAD_CHARS = 2000  # Where a record says when it was made, and whether it holds.
_CONTEXT = re.compile(r"(?im)^#{2,3} +Context(?: and Problem Statement)? *$")
_DECISION = re.compile(r"(?im)^#{2,3} +Decision(?: Outcome)? *$")
_STATUS_SECTION = re.compile(r"(?im)^#{2,3} +Status *\n((?:(?!#).*\n?)*)")
_RELATION = re.compile(r"(?i)(?!super[sc]eded|replaced)[a-z ]{4,20} \[")  # Such as "Amends [2. Logging](…)".
_REPLACED_BY = re.compile(r"(?i)(?:super[sc]eded|replaced) by +\[[^\n]*?\]\(<?([^)>#]+)")
NUMBER = re.compile(r"(?i)ADR[- ]?0*(\d{1,6})")
_REPLACED_BY_NUMBER = re.compile(r"(?i)(?:super[sc]eded|replaced) by +(ADR[- ]?\d{1,6})\b")
_REPLACES = re.compile(r"(?i)\Asuper[sc]edes +\[[^\n]*?\]\(<?([^)>#]+)")


def is_decision_record(note: Note) -> bool:
    return "ecision" in note.text and bool(_CONTEXT.search(note.text) and _DECISION.search(note.text))


def statuses_in(note: Note) -> list[str]:
    """Its first line, unless another says what has replaced it."""
    lines = [line for line in _status_lines(note) if not _RELATION.match(line)]
    return [line for line in lines if re.match(r"(?i)super[sc]eded|deprecated|replaced", line)] or lines[:1]


def date_of_record(note: Note) -> str | None:
    return next(filter(None, map(date_in, _fields(note, "date"))), None)


def successors_in(note: Note) -> list[str]:
    """The targets of the links in "Superseded by …", or else such as `ADR-0003`."""
    lines = [*note.values("status"), *_status_lines(note)]
    linked = [unquote(target).strip() for line in lines for target in _REPLACED_BY.findall(line)]
    return linked or [number for line in lines for number in _REPLACED_BY_NUMBER.findall(line)]


def predecessors_in(note: Note) -> list[str]:
    return [unquote(target).strip() for line in _status_lines(note) for target in _REPLACES.findall(line)]


def _status_lines(note: Note) -> list[str]:
    if "tatus" not in note.body[:_HEAD_CHARS] or not is_decision_record(note):
        return []
    section = _STATUS_SECTION.search(note.body[:_HEAD_CHARS])
    lines = section[1].split("\n") if section else _fields(note, "status")
    return [line.strip(" *_-") for line in lines if line.strip() and not line.lstrip().startswith("<!--")]


def _fields(note: Note, name: str) -> list[str]:
    """Such as `Date: 2018-03-02`, `* Status: accepted` and `**Date:** 2 March 2018`."""
    found = re.findall(rf"(?im)^[-* ]*{name}\**:\** *(.+)", note.body[:_HEAD_CHARS])
    return found if found and is_decision_record(note) else []


def title_of(note: Note) -> str:
    """A record's file is named by its number, so its first heading says more."""
    heading = next((heading.text for heading in note.markdown.headings[:1] if heading.level == 1), "")
    return shortened(one_line(note.value("title") or heading or note.title), 120)
