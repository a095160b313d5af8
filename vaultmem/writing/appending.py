"""Where appended text goes, so that it is seen and belongs to what stands above it."""

import re

from vaultmem.base.errors import NotFound
from vaultmem.notes.note import Note
from vaultmem.notes.text import Splice

_ITEM = r"[ \t]*(?:[-*+] |\d+[.)] )"
_ROW = re.compile(rf"{_ITEM}|[ \t]*\|")
_RULE = re.compile(r"(?<=\n\n)(?:\*{3,}|-{3,}|_{3,})\Z")


def has_section(note: Note, heading: str) -> bool:
    return _section_end(note, heading) is not None


def as_card(note: Note, text: str) -> str:
    """On a Kanban board, text becomes a card: the plugin drops all else when it next saves the board."""
    if "kanban-plugin" not in note.properties or re.match(rf"{_ITEM}|#", text):
        return text
    return "- [ ] " + text.replace("\n", "\n\t")


def appended(note: Note, text: str, under: str | None) -> Splice:
    """The edit that adds whole lines to the end of a section that exists, or else of the note."""
    section_end = _section_end(note, under) if under else None
    at = _above_plugin_data(note, len(note.text) if section_end is None else section_end)
    if section_end is not None:
        at = _after_text(note.text, at)
        if rule := _RULE.search(note.text[:at].rstrip(), note.body_start):  # It parts this section from the next.
            at = _after_text(note.text, rule.start())
    before = note.text[:at]
    closing = _closing_fence(before, note.body_start)
    gap_after = "\n" if note.text[at : at + 1] not in ("", "\n") else ""
    return at, at, closing + _gap(before + closing, text) + text + gap_after


def _section_end(note: Note, heading: str) -> int | None:
    try:
        _, last = note.section(heading.lstrip("# "))
    except NotFound:
        return None
    return min(len("\n".join(note.lines[:last])) + 1, len(note.text))


def _above_plugin_data(note: Note, at: int) -> int:
    """Plugins keep their data in a long comment that must stay last. And text within a comment would be hidden."""
    text = note.text
    for start, end in reversed(note.markdown.comments) if "%%" in text or "<!--" in text else ():
        if start >= at:
            continue
        is_open = not text.endswith(("%%", "-->"), start + 2, end)
        is_block = text[start - 1 : start] in ("", "\n") and "\n" in text[start:end].rstrip()
        if text[end:at].strip() or not (is_block or is_open):
            break
        at = _after_text(text, text.rfind("\n", 0, start) + 1)
    return at


def _after_text(text: str, at: int) -> int:
    """The offset after the last line of text before this one."""
    end = len(text[:at].rstrip())
    line_end = text.find("\n", end, at)
    if not end:
        return 0
    return at if line_end < 0 else line_end + 1


def _closing_fence(before: str, body_start: int) -> str:
    """What closes a code block that was left open, and would swallow a further paragraph."""
    if "```" not in before and "~~~" not in before:
        return ""
    from vaultmem.notes.markdown import Markdown

    probe = f"{before}\n\nparagraph"
    markdown = Markdown(probe, body_start)
    if not markdown.is_in_fenced_code(len(probe) - 1):
        return ""
    block = probe[markdown.fenced_code[-1][0] :]
    fence = block[: len(block) - len(block.lstrip(block[0]))]
    return f"{fence}\n" if before.endswith("\n") else f"\n{fence}\n"


def _gap(before: str, new: str) -> str:
    """The line breaks to put before appended text. It is a paragraph, unless it continues a list or a table."""
    if not before or before.endswith("\n\n"):
        return ""
    last_line = before.removesuffix("\n").rpartition("\n")[2]
    continues = _ROW.match(new) and (_ROW.match(last_line) or last_line.startswith("\t"))
    line_end = "" if before.endswith("\n") else "\n"
    return line_end if continues else line_end + "\n"
