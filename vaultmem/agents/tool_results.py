"""Results as short plain text, which a model reads better than JSON full of escaped newlines."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import singledispatch
from typing import Any

from vaultmem import Entry, LessonList
from vaultmem.base.errors import VaultError
from vaultmem.base.results import Context, NoteLinks, NoteText
from vaultmem.base.search_results import Recall, SearchResult, thread_lines
from vaultmem.base.wiki_results import (
    Activity,
    NoteHistory,
    NoteList,
    event_rows,
    history_lines,
    link_rows,
    list_footer,
    note_rows,
    version_rows,
)
from vaultmem.base.wording import as_reference, one_line, retirement

_FINDINGS_OF_A_KIND = 20
_MOST_BYTES = 40_000
"""Past about 45,000 characters a client shows the model only a preview. It limits tokens too, which follow bytes."""


def for_model(result: Any, reword: Callable[[str], str]) -> str:
    """`reword` is applied to our own words, and never to a note's."""
    text = _findings(result.checks, reword) if hasattr(result, "checks") else _as_text(result)
    kept = text.encode(errors="replace")[:_MOST_BYTES].decode(errors="ignore")
    if cut := len(text) - len(kept):
        text = f"{kept}\n[Cut: {cut:,} more characters. Ask for fewer items, a heading or a range of lines.]"
    return "\n".join([text, *(f"Warning: {reword(warning)}" for warning in getattr(result, "warnings", ()))])


def error_for_model(error: VaultError, reword: Callable[[str], str]) -> str:
    return f"{error.problem} {reword(error.cure)}".rstrip()


def in_tool_words(words: Mapping[str, str], advice: str) -> str:
    for written, for_tools in words.items():
        advice = advice.replace(written, for_tools)
    return advice


@singledispatch
def _as_text(result: Any) -> str:
    """A line for each field that says something, and for each item of a list."""
    lines = []
    for name, value in vars(result).items():
        if isinstance(value, tuple) and value and hasattr(value[0], "__dict__"):
            lines += [f"{name}:", *(f"- {as_reference(_as_text(item))}" for item in value)]
        elif name != "warnings" and value not in (None, "", (), {}):
            lines.append(f"{name}: {', '.join(map(str, value)) if isinstance(value, tuple) else value}")
    return "\n".join(lines) or "Nothing."


@_as_text.register
def _entry(entry: Entry) -> str:
    about = (
        entry.time,
        entry.operator,
        entry.key or entry.field_text("role") or entry.field_text("task"),
        f"id {entry.id}",
    )
    return f"{', '.join(filter(None, about))}\n{entry.text}"


@_as_text.register
def _context(context: Context) -> str:
    return context.text


@_as_text.register
def _recall(recall: Recall) -> str:
    return recall.text or "Nothing relevant is in the memory."


@_as_text.register
def _search(result: SearchResult) -> str:
    items = []
    for hit, thread in zip(result.hits, thread_lines(result.hits), strict=True):
        about = ", ".join(
            filter(
                None,
                (
                    hit.heading,
                    hit.date,
                    hit.id and f"id {hit.id}",
                    None if hit.thread else hit.source,
                    retirement(hit.retired, hit.superseded_by),
                ),
            )
        )
        ending = f"Its thread: {thread}\n" if thread else ""
        items.append("- " + as_reference(f"{hit.path}:{hit.start_line}-{hit.end_line} {about}\n{ending}{hit.text}"))
    return "\n".join([f"{len(items)} hits ({result.mode} search)", *items])


@_as_text.register
def _note(note: NoteText) -> str:
    return f"{note.path}, lines {note.start_line}-{note.end_line}, version {note.version}\n\n{note.text}"


@_as_text.register
def _links(links: NoteLinks) -> str:
    return _table([(links.path,), *(link_rows(links) or [("no links",)])])


@_as_text.register
def _list(listed: NoteList) -> str:
    return _table([*note_rows(listed), (list_footer(listed),)])


@_as_text.register
def _activity(activity: Activity) -> str:
    """Newest first, so that a cut costs the oldest. A model needs the path too."""
    rows = [(*row, event.path) for row, event in zip(event_rows(activity), activity.events, strict=True)]
    return _table(rows[::-1]) or "No activity."


@_as_text.register
def _history(history: NoteHistory) -> str:
    return _table([*((line,) for line in history_lines(history)), *version_rows(history)])


@_as_text.register
def _lessons(listed: LessonList) -> str:
    rows = [
        (x.name, x.project or "", x.rule, ", ".join([*x.commands, *x.paths]), f"given {x.given}" if x.given else "")
        for x in listed.lessons
    ]
    return _table(rows) or "No lessons."


def _findings(checks: Iterable[Any], reword: Callable[[str], str]) -> str:
    """Of `lint`: the first few of each kind, below its fix."""
    by_kind = defaultdict(list)
    for check in checks:
        if check.state != "ok":
            by_kind[check.name, check.fix].append(f"- {one_line(check.detail)}")
    lines = []
    for (name, fix), found in by_kind.items():
        lines += [f"{name} ({len(found):,}): {reword(fix)}", *found[:_FINDINGS_OF_A_KIND]]
    return "\n".join(lines) or "No findings."


def _table(rows: Iterable[Iterable[str]]) -> str:
    return "\n".join(as_reference(" | ".join(map(one_line, row)).rstrip(" |")) for row in rows)
