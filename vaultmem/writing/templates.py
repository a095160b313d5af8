"""Finding a kind's template, and filling it in as Obsidian's Templates plugin would."""

import re
from datetime import datetime
from typing import Any

from vaultmem.base import kinds
from vaultmem.base.conflicts import is_conflict_copy
from vaultmem.base.names import fold
from vaultmem.notes.markdown import Markdown
from vaultmem.notes.note import Note, stem_of
from vaultmem.notes.reader import Reader
from vaultmem.writing.workspace import Workspace

HINTS = (
    "Who they are, and what we do for them.",
    "What was decided, in a sentence.",
    "What it is for, in a sentence.",
    "What runs here. Say where its secrets are kept, never the secrets.",
    "How we always do this.",
    "What must be true when this is done.",
)
"""The lines in the templates of `init` that only say what to write there."""

_TEXT_PLACE = re.compile(rf"\{{\{{ *(?:text|content) *\}}\}}|^(?:{'|'.join(map(re.escape, HINTS))})$", re.MULTILINE)
_PLACEHOLDER = re.compile(
    r"\{\{ *(?:(?P<title>title)|(?P<clock>date|time)(?: *: *(?P<format>[^{}\n]*?))?) *\}\}"
    r"|<% *(?:(?P<file>tp\.file\.title)|tp\.(?:date\.now|file\.creation_date)\((?:\"(?P<tp>[^\"\n]*)\")?\)) *%>",
    re.IGNORECASE,
)
_MOMENT = {"YYYY": "%Y", "YY": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "DD": "%d", "dddd": "%A", "ddd": "%a"}
_MOMENT |= {"HH": "%H", "hh": "%I", "mm": "%M", "ss": "%S", "ww": "%V", "WW": "%V"}
_MOMENT |= {"M": "%m", "D": "%d", "H": "%H"}
_MOMENT_PART = re.compile(rf"\[([^\]]*)\]|{'|'.join(_MOMENT)}")
_WORD_TEMPLATE = re.compile(r"^(?:template|plantilla)[ _-]+(?:de )?|[ _-]+template$")


def templates_by_kind(workspace: Workspace) -> dict[str, Note]:
    """A template is known by its name, as `Task template` or `task`, and else by its `type` property."""
    policy = workspace.policy
    paths = [path for path in workspace.tree.notes() if policy.place_of(path) == kinds.TEMPLATE]
    notes = list(Reader(workspace.tree).each(path for path in paths if not is_conflict_copy(path)))
    by_type = {fold(note.value("type")): note for note in reversed(notes) if note.value("type")[:1].isalpha()}
    # Of two with one name, the team's own goes before the one that `init` added.
    notes.sort(key=lambda note: not any(hint in note.text for hint in HINTS))
    return by_type | {_WORD_TEMPLATE.sub("", fold(stem_of(note.path))): note for note in notes}


def filled(value: Any, title: str, now: datetime) -> Any:
    """A text or a property's value, with the title and the time in place of their placeholders."""
    if isinstance(value, list):
        return [filled(item, title, now) for item in value]
    if not isinstance(value, str):
        return value

    def fill(found: re.Match[str]) -> str:
        if found["title"] or found["file"]:
            return title
        default = "HH:mm" if (found["clock"] or "").lower() == "time" else "YYYY-MM-DD"
        return _MOMENT_PART.sub(lambda part: _moment_part(part, now), found["format"] or found["tp"] or default)

    return _PLACEHOLDER.sub(fill, value)


def _moment_part(part: re.Match[str], now: datetime) -> str:
    if part[0].startswith("["):
        return part[0][1:-1]
    written: str = now.strftime(_MOMENT[part[0]])
    return str(int(written)) if len(part[0]) == 1 else written


def body_of(template: str, title: str, text: str, now: datetime) -> str:
    """The text takes the place of `{{text}}` or of a hint, or else stands below the title."""
    template = _without_sections_of(text, template)
    place = _TEXT_PLACE.search(template) or re.match(r"\s*(?:# .*\n?)?", template)
    start, end = place.span() if place else (0, 0)
    if place and place.re is not _TEXT_PLACE:
        start = end
    above, below = (filled(part, title, now) for part in (template[:start], template[end:]))
    if place and place[0].startswith("{{"):
        return f"{above}{text}{below}"
    if re.match(r"# ", text) and re.fullmatch(r"\s*# .*\s*", above):
        above = ""  # The text brings its own title.
    return "\n\n".join(part for part in (above.strip("\n"), text, below.strip("\n")) if part.strip()) + "\n"


def _without_sections_of(text: str, template: str) -> str:
    """The template without its empty sections that the text has too."""
    written = {heading.text.lower() for heading in Markdown(text).headings}
    lines, headings = re.findall(r".*\n|.+", template), Markdown(template).headings
    ends = [*(heading.line - 1 for heading in headings if heading.level <= 2), len(lines)]
    for heading in reversed(headings):
        end = next(end for end in ends if end >= heading.line)
        is_empty = "".join(lines[heading.line : end]).strip() in ("", "- [ ]")
        if heading.level > 1 and heading.text.lower() in written and is_empty:
            lines[heading.line - 1 : end] = [""] * (end - heading.line + 1)
    return "".join(lines)
