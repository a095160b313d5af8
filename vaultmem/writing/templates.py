"""`note new`: finding a kind's template, and filling it in as Obsidian's Templates plugin would."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from vaultmem.base import kinds
from vaultmem.base.dates import date_in, parse_deadline
from vaultmem.base.errors import InvalidInput, NoteChanged, Refused
from vaultmem.base.layout import is_conflict_copy
from vaultmem.base.names import fold, nfc
from vaultmem.base.wording import listed, one_line
from vaultmem.notes.links import Resolver
from vaultmem.notes.markdown import Markdown
from vaultmem.notes.note import Note, stem_of
from vaultmem.notes.policy import projects_of
from vaultmem.notes.reader import Reader
from vaultmem.notes.statuses import Status, successors_of
from vaultmem.notes.tasks import DUE_PROPERTIES
from vaultmem.notes.text import as_text
from vaultmem.writing.change import Change
from vaultmem.writing.frontmatter import Value, as_yaml, with_property
from vaultmem.writing.new_note import create
from vaultmem.writing.workspace import Workspace

_NOT_IN_A_NAME = re.compile(r'[\\/:*?"<>|#^\[\]\x00-\x1f\x7f]|%%')
_MAX_NAME_BYTES = 150
_PLAIN_TEMPLATE = Note("", b"# {{title}}\n")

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
_MOMENT_JS_TOKENS = {
    "YYYY": "%Y",
    "YY": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "DD": "%d",
    "dddd": "%A",
    "ddd": "%a",
}
_MOMENT_JS_TOKENS |= {"HH": "%H", "hh": "%I", "mm": "%M", "ss": "%S", "ww": "%V", "WW": "%V"}
_MOMENT_JS_TOKENS |= {"M": "%m", "D": "%d", "H": "%H"}
_MOMENT_JS_TOKEN = re.compile(rf"\[([^\]]*)\]|{'|'.join(_MOMENT_JS_TOKENS)}")
_WORD_TEMPLATE = re.compile(r"^(?:template|plantilla)[ _-]+(?:de )?|[ _-]+template$")


class NewNote:
    """One note that is about to be made. Raises InvalidInput for a kind that cannot be."""

    def __init__(self, workspace: Workspace, change: Change, kind: str, title: str) -> None:
        self._workspace, self._change = workspace, change
        name, templates = one_line(fold(kind)), _templates_by_kind(workspace)
        name = kinds.WIKI.name if name == "note" and name not in templates else name
        if name == kinds.LESSON.name:
            raise InvalidInput("a lesson needs its why and its how.", "Use `vaultmem lesson add`.")
        known = {known.name for known in kinds.KINDS if known.is_wiki} | templates.keys()
        known -= {known.name for known in kinds.KINDS if not known.is_wiki}
        if name not in known:
            choice = listed(sorted(known, key=lambda name: (kinds.of_type(name) not in kinds.KINDS, name)), 20)
            raise InvalidInput(f"{kind[:100]!r} is no kind of note here.", f"Add a template for it, or use: {choice}.")
        self._kind = kinds.of_type(name)
        self._template = templates.get(name, _PLAIN_TEMPLATE)
        self._title = change.mask(nfc(one_line(title)))
        self.path = change.guard.check(f"{workspace.layout.folder_for(self._kind)}/{_file_name(self._title)}.md")

    def save(self, text: str, properties: Mapping[str, Value], supersedes: str | None) -> None:
        """`text` and `properties` are masked. The new note is saved first, so that no link leads nowhere."""
        change, tree = self._change, self._workspace.tree
        properties = {name: self._with_due_date(name, value) for name, value in properties.items()}
        old = self._load_superseded(supersedes) if supersedes else None
        note = Note(self.path, self._text(text, properties, old).encode(errors="replace"))
        existing = change.read(self.path)
        is_retry = change.is_retry(work=f"new {self.path}", traced=existing == note.text.encode())
        if existing is not None and not is_retry:
            raise NoteChanged(f"{self.path} exists.", "Choose another title, or add to it with `vaultmem note append`.")
        if not is_retry:
            create(change, tree, self.path, note.text.encode())
        change.warnings += filter(None, [self._template.warning])
        if "<%" in self._template.text and "<%" in note.text:
            change.warnings.append(f"{self._template.path} has Templater code, which was left as it is.")
        if old and self._workspace.policy.status_of(note) != Status.PROPOSED:  # A proposal replaces nothing yet.
            retired = Note(
                old.path, with_property(Note(old.path, change.read(old.path) or b""), "status", "superseded")
            )
            change.put(old.path, with_property(retired, "superseded_by", self._link_to(self.path)))

    def _with_due_date(self, name: str, value: Value) -> Value:
        """A deadline in words becomes its last day. Tomorrow, `friday` would mean another."""
        if name.lower() not in DUE_PROPERTIES or not isinstance(value, str) or not value or date_in(value):
            return value
        today = self._workspace.clock.now().date()
        with suppress(InvalidInput):
            if (day := parse_deadline(value, today).end.date()) >= today:
                return day.isoformat()
        self._change.warnings.append(f"{name} is no date to come, so it will never be overdue. Write it as YYYY-MM-DD.")
        return value

    def _load_superseded(self, reference: str) -> Note:
        """Raises unless it can be marked."""
        reader, policy = Reader(self._workspace.tree), self._workspace.policy
        old = reader.load(self._change.guard.check(reader.find(reference)[0]))
        if old.path == self.path or policy.place_of(old.path).is_fixed:
            raise InvalidInput(
                f"{old.path} cannot be superseded by this note.", "Name another, or choose another title."
            )
        later = [name for name in successors_of(old) if name.rpartition("/")[2] != stem_of(self.path)]
        if later:
            raise Refused(f"{old.path} is already superseded by {later[0]}.", "Supersede that one.")
        with_property(old, "status", "superseded")
        return old

    def _text(self, text: str, given: Mapping[str, Value], old: Note | None) -> str:
        workspace, now = self._workspace, self._workspace.clock.now()
        stamps: dict[str, Value] = {"date": f"{now:%Y-%m-%d}", "by": workspace.operator}
        if projects := [workspace.project] if workspace.project else projects_of(old or _PLAIN_TEMPLATE):
            stamps["project"] = projects if projects[1:] else projects[0]
        has_own_type = self._kind not in kinds.KINDS and self._template.value("type")
        if self._kind != kinds.WIKI and not has_own_type:
            stamps["type"] = self._kind.name
        if self._title != stem_of(self.path):
            stamps["title"] = self._title
        if old:
            stamps["supersedes"] = self._link_to(old.path)
        properties = {name: _filled(value, self._title, now) for name, value in self._template.properties.items()}
        spelling = {name.lower(): name for name in properties}
        properties |= {spelling.get(name.lower(), name): value for name, value in (stamps | dict(given)).items()}
        lines = (f"{as_yaml(name)}: {as_yaml(value)}\n" for name, value in properties.items())
        front = "".join(re.sub(r': (?:null|"")\n\Z', ":\n", line) for line in lines)
        return f"---\n{front}---\n" + _body_of(self._template.body, as_text(self._title), text, now)

    def _link_to(self, path: str) -> str:
        is_unique = Resolver({*self._workspace.tree.notes(), self.path}).candidates(stem_of(path)) == [path]
        return f"[[{stem_of(path) if is_unique else path[:-3]}]]"


def _file_name(title: str) -> str:
    name = one_line(_NOT_IN_A_NAME.sub(" ", title)).encode()[:_MAX_NAME_BYTES].decode(errors="ignore").strip(". ")
    if not name:
        raise InvalidInput("the title has nothing that a file can be named by.", "Give it some words.")
    return name


def _templates_by_kind(workspace: Workspace) -> dict[str, Note]:
    """A template is known by its name, as `Task template` or `task`, and else by its `type` property."""
    policy = workspace.policy
    paths = [path for path in workspace.tree.notes() if policy.place_of(path) == kinds.TEMPLATE]
    notes = list(Reader(workspace.tree).each(path for path in paths if not is_conflict_copy(path)))
    by_type = {fold(note.value("type")): note for note in reversed(notes) if note.value("type")[:1].isalpha()}
    # Of two with one name, the team's own goes before the one that `init` added.
    notes.sort(key=lambda note: not any(hint in note.text for hint in HINTS))
    return by_type | {_WORD_TEMPLATE.sub("", fold(stem_of(note.path))): note for note in notes}


def _filled(value: Any, title: str, now: datetime) -> Any:
    """A text or a property's value, with the title and the time in place of their placeholders."""
    if isinstance(value, list):
        return [_filled(item, title, now) for item in value]
    if not isinstance(value, str):
        return value

    def fill(found: re.Match[str]) -> str:
        if found["title"] or found["file"]:
            return title
        default = "HH:mm" if (found["clock"] or "").lower() == "time" else "YYYY-MM-DD"
        return _MOMENT_JS_TOKEN.sub(lambda part: _format_token(part, now), found["format"] or found["tp"] or default)

    return _PLACEHOLDER.sub(fill, value)


def _format_token(part: re.Match[str], now: datetime) -> str:
    if part[0].startswith("["):
        return part[0][1:-1]
    written: str = now.strftime(_MOMENT_JS_TOKENS[part[0]])
    return str(int(written)) if len(part[0]) == 1 else written


def _body_of(template: str, title: str, text: str, now: datetime) -> str:
    """The text takes the place of `{{text}}` or of a hint, or else stands below the title."""
    template = _without_sections_of(text, template)
    place = _TEXT_PLACE.search(template) or re.match(r"\s*(?:# .*\n?)?", template)
    start, end = place.span() if place else (0, 0)
    if place and place.re is not _TEXT_PLACE:
        start = end
    above, below = (_filled(part, title, now) for part in (template[:start], template[end:]))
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
