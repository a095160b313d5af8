"""What may enter a prompt or an answer. `context`, `recall`, `ask` and the index all ask here.

From the strictest down:

- An **excluded** note is in no search and no prompt: a conflict copy, or one of Obsidian's excluded files.
- A **withheld** note is found by `search`, but is put in no prompt: `no_recall` names it, or its kind or its
  status forbids it. Past its `expires`, a note counts as retired.
- A note of another **project** is left out of this one's prompts.
- A **comment** is never part of a note's text.

What is no part of the vault at all, as by `exclude`, is decided in ignore.py.
"""

import re
from functools import cached_property, lru_cache

from vaultmem.base import kinds
from vaultmem.base.clock import Clock
from vaultmem.base.dates import date_in, read_digits
from vaultmem.base.kinds import Kind
from vaultmem.base.layout import GUIDES, KNOWN_PATHS, Layout, is_conflict_copy
from vaultmem.base.names import caseless, fold, project_key
from vaultmem.base.scopes import TEAM
from vaultmem.base.settings.schema import VaultSettings
from vaultmem.notes.decision_records import date_of_record, is_decision_record, statuses_in
from vaultmem.notes.ignore import globs
from vaultmem.notes.note import Note, stem_of
from vaultmem.notes.obsidian import ObsidianSettings
from vaultmem.notes.statuses import Status, Statuses, successors_of
from vaultmem.notes.tree import is_document

EXPIRES = "expires"
_STATUS_PROPERTIES = ("status", "estado", "statut", "état", "etat")
_DONE_PROPERTIES = ("done", "completed", "complete")
_TICKED = re.compile(r"true|yes|x|\d{4}-\d\d-\d\d.*", re.IGNORECASE)
_INLINE_STATUS = re.compile(  # Dataview's fields: `status:: done` on a line of its own, or `[status:: done]`.
    rf"(?:^|[\[(])\**(?:{'|'.join(_STATUS_PROPERTIES)})\**:: *(\[\[.*?\]\]|[^\])\n]*)", re.IGNORECASE | re.MULTILINE
)
_FOLDER_NOTES = frozenset({"index", "_index", "readme", "_about_"})
_START_PAGES = frozenset({"readme", "home", "index", "claude", *(stem_of(guide).lower() for guide in GUIDES)})
_FOLDER_NAMES = frozenset(name for kind in kinds.KINDS for name in (kind.folder, *kind.folder_names))
_UNTITLED = re.compile(r"(?:untitled|new note|sin titulo|sem titulo|sans titre|unbenannt)[ \d-]*")


class Policy:
    def __init__(self, settings: VaultSettings, layout: Layout, obsidian: ObsidianSettings) -> None:
        self._settings = settings
        self._layout = layout
        self._obsidian = obsidian
        self._no_recall = globs(settings.no_recall)
        self.place_of = lru_cache(KNOWN_PATHS)(self._place_of)
        self.signature = repr((layout.initialised, settings.folders, settings.no_recall, settings.statuses, obsidian))
        """Changes whenever the same note could be judged differently."""

    def is_excluded(self, path: str) -> bool:
        """Whether a note stays out of search as well as prompts.

        People exclude operators' and people's folders in Obsidian to keep its lists short, so entries are exempt.
        """
        return is_conflict_copy(path) or (self._obsidian.excludes(path) and not self._layout.holds_entries(path))

    def is_hidden(self, path: str) -> bool:
        """Whether its path alone keeps a note out of prompts, whatever its kind."""
        return path in GUIDES or bool(self._no_recall(path)) or self.is_excluded(path)

    def serves(self, note: Note) -> bool:
        """Whether a note may be put in a prompt of its own project."""
        kind = self.kind_of(note)
        if self.is_hidden(note.path) or not kind.is_recallable:
            return False
        if kind == kinds.DOCUMENT:  # A customer is told only what was ingested, or written for them.
            return self._layout.scope_of(note.path) == TEAM
        status = self.status_of(note)
        if kind == kinds.LESSON:  # A lesson is an order, so any doubt keeps it back.
            return status == Status.ACTIVE
        serves_draft = kind.serves_drafts and not is_derived(note)
        return status != Status.RETIRED and (status != Status.PROPOSED or serves_draft)

    def _place_of(self, path: str) -> Kind:
        """The kind that a note has unless its `type` property names another."""
        kind = self._layout.kind_of(path)
        if kind.is_wiki and self._is_among_templates(path):
            return kinds.TEMPLATE
        if is_document(path) and kind != kinds.TEMPLATE:
            return kinds.DOCUMENT
        if (kind.is_wiki or kind == kinds.LESSON) and is_folder_note(path):
            return kinds.WIKI
        return kind

    def kind_of(self, note: Note) -> Kind:
        place = self.place_of(note.path)
        declared = note.value("type")[:100].lower()
        if declared and not place.is_fixed:
            return kinds.DECISION if declared == "adr" else kinds.of_type(declared)
        return kinds.DECISION if place == kinds.WIKI and is_decision_record(note) else place

    def status_of(self, note: Note) -> Status:
        if self.kind_of(note) == kinds.LESSON and self.lesson_problem(note):
            return Status.UNKNOWN
        if successors_of(note) or self.has_expired(note):
            return Status.RETIRED
        status = self._stated_status(note)
        is_ticked = any(map(_TICKED.fullmatch, note.values(*_DONE_PROPERTIES)))
        return Status.DONE if is_ticked and status != Status.RETIRED else status

    @property
    def today(self) -> str:
        return f"{Clock(self._settings.timezone).now():%Y-%m-%d}"

    def has_expired(self, note: Note) -> bool:
        last_day = expiry_of(note)
        return last_day is not None and last_day < self.today

    def is_retired_by_hand(self, note: Note) -> bool:
        return bool(successors_of(note)) or self._stated_status(note) in (Status.RETIRED, Status.DONE)

    def date_of(self, note: Note) -> str | None:
        return note.stated_date or date_of_record(note) or self._obsidian.day_of(note.path) or note.date

    def leads_to_successor(self, note: Note) -> bool:
        """Whether a note is withheld only because it is retired, so that it may still lead to its successor."""
        is_recallable = self.kind_of(note).is_recallable and not self.is_hidden(note.path)
        return is_recallable and self.status_of(note) == Status.RETIRED

    def lesson_problem(self, note: Note) -> str | None:
        """Why nobody can tell whether a lesson is meant to be followed, with the cure."""
        if note.broken or (not note.body_start and note.text.lstrip().startswith("---")):
            return "its frontmatter cannot be read. Mend it"
        if not note.without_comments().body.strip() and _UNTITLED.fullmatch(fold(note.title)):
            return "it is empty. Write its rule, or delete it"
        if self._stated_status(note) in (Status.UNKNOWN, Status.DONE):
            written = ", ".join(written_statuses(note))[:60]
            return f"its status {written!r} is not known for a lesson. Use active, proposed or retired"
        return None

    def warning(self, note: Note) -> str | None:
        """What a note's author should be told, since it keeps the note from being served as they may expect."""
        is_lesson = self.kind_of(note) == kinds.LESSON
        if is_lesson and (problem := self.lesson_problem(note)):
            return f"the lesson {note.path} is not served: {problem}."
        if note.value(EXPIRES) and not expiry_of(note):
            return f"{note.path} does not expire: {note.value(EXPIRES)[:60]!r} is no clear day. Write YYYY-MM-DD."
        return note.warning

    @cached_property
    def _statuses(self) -> Statuses:
        return Statuses(self._settings.statuses)

    def _stated_status(self, note: Note) -> Status:
        """Of several, the one that serves least counts."""
        meanings = {self._statuses.meaning(text) for text in written_statuses(note)}
        in_order = (Status.RETIRED, Status.DONE, Status.PROPOSED, Status.UNKNOWN)
        return next((status for status in in_order if status in meanings), Status.ACTIVE)

    def _is_among_templates(self, path: str) -> bool:
        folder = self._obsidian.templates
        if folder and caseless(path).startswith(f"{caseless(folder)}/"):
            return True
        top, slash, _ = path.partition("/")
        return bool(slash) and fold(top).lstrip("0123456789 ._-") in kinds.TEMPLATE.folder_names


def is_derived(note: Note) -> bool:
    """Whether a model has drawn it from other records."""
    return note.value("derived") == "true"


def projects_of(note: Note) -> list[str]:
    """The projects that a note belongs to. With none, it is for all."""
    return note.salvaged_values("project")


def expiry_of(note: Note) -> str | None:
    """The last day on which a note is served."""
    written = next(iter(note.salvaged_values(EXPIRES)), "")
    span = read_digits(written) if written else None
    return f"{span.end:%Y-%m-%d}" if span else date_in(written)


def names_of_project(note: Note) -> set[str]:
    """The keys of the project that a project's own note describes."""
    return set(map(project_key, (stem_of(note.path), note.title, *note.aliases, *projects_of(note))))


def written_statuses(note: Note) -> list[str]:
    """A note's status in its author's words: from a property, or else from a field in its text."""
    for name in _STATUS_PROPERTIES:
        if values := note.salvaged_values(name):
            return values
    if "::" not in note.body:
        return statuses_in(note)
    return [
        text.strip() for text in _INLINE_STATUS.findall(note.without_comments().markdown.prose) if text.strip()
    ] or statuses_in(note)


def is_start_page(path: str) -> bool:
    """Whether a note is a way into the others, so that its links say little."""
    return stem_of(path).lower() in _START_PAGES


def is_folder_note(path: str) -> bool:
    """A page about its folder, such as tasks/index.md or tasks/Tasks.md, is not one of the things in it."""
    name = caseless(stem_of(path))
    folders = caseless(path).split("/")[:-1]
    return name in _FOLDER_NOTES or (folders[-1:] == [name] and name in _FOLDER_NAMES)
