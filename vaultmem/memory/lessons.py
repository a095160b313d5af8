"""Lessons: one file for each rule, with why it exists and how to apply it."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Unpack

from vaultmem.base.errors import InvalidInput, NotFound
from vaultmem.base.names import WINDOWS_DEVICES, caseless, project_key, slug
from vaultmem.memory.desk import Desk
from vaultmem.memory.ledger import required
from vaultmem.memory.likeness import says_the_same
from vaultmem.notes.entries.entry import new_id
from vaultmem.notes.note import Note, stem_of
from vaultmem.notes.reader import Reader
from vaultmem.notes.verbatim import as_text, from_text
from vaultmem.notes.writing.change import Change, Receipt, WriteOptions
from vaultmem.notes.writing.frontmatter import Value, frontmatter, with_property

if TYPE_CHECKING:
    from vaultmem.memory.client_memory import ImportReport

ACTIVE, PROPOSED, RETIRED = "active", "proposed", "retired"

_PART = re.compile(
    r"^(?:#{1,6} +(why|how(?: to apply(?: it)?)?)[:?]? *$|\*\*(why|how(?: to apply)?)(?::\*\*|\*\*:))",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Lesson:
    name: str
    path: str
    rule: str
    why: str
    how: str
    status: str
    """`active`, `proposed` or `retired`. Only an active lesson is served."""
    project: str | None
    projects: tuple[str, ...]
    """All that it is for. `project` is the first."""
    date: str | None
    source: str | None


@dataclass(frozen=True)
class LessonList:
    lessons: tuple[Lesson, ...]


def split_lesson(body: str) -> tuple[str, str, str]:
    """The rule, why and how. A note with no rule above its sections has its title for one."""
    first, *rest = _PART.split(body)
    parts = {
        (heading or bold)[:3].lower(): text
        for heading, bold, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True)
    }
    texts = (
        re.sub(r"(?m)^#{1,6} .*", "", first).strip() or first.strip("# \n"),
        parts.get("why", ""),
        parts.get("how", ""),
    )
    rule, why, how = map(from_text, texts)
    return rule, why, how


def lesson_of(note: Note) -> Lesson:
    rule, why, how = split_lesson(note.body)
    status = {PROPOSED: PROPOSED, RETIRED: RETIRED, "superseded": RETIRED}.get(note.value("status").lower(), ACTIVE)
    project, source = note.value("project") or None, note.value("source") or None
    return Lesson(
        stem_of(note.path),
        note.path,
        rule or note.title,
        why,
        how,
        status,
        project,
        tuple(note.values("project")),
        note.date,
        source,
    )


def all_lessons(desk: Desk) -> list[Lesson]:
    """Newest first."""
    paths = desk.tree.notes([desk.layout.folders.lessons]) if desk.layout.initialised else []
    notes = (note for note in Reader(desk.tree).each(paths) if note.value("type").lower() in ("", "lesson"))
    return sorted(map(lesson_of, notes), key=lambda lesson: lesson.date or "", reverse=True)


def twin_of(rule: str, project: str | None, lessons: Iterable[Lesson]) -> Lesson | None:
    """A lesson that already gives this rule to this project."""
    reaching = (
        lesson for lesson in lessons if not lesson.projects or project_key(project) in map(project_key, lesson.projects)
    )
    return next((lesson for lesson in reaching if says_the_same(rule, lesson.rule)), None)


def lesson_body(change: Change, rule: str, why: str, how: str) -> str:
    rule, why, how = (as_text(change.mask(text)) for text in (rule, why, how))
    return f"{rule}\n\n## Why\n{why}\n\n## How to apply\n{how}\n"


def new_note(desk: Desk, change: Change, folder: str, title: str, body: str, properties: dict[str, Value]) -> Note:
    """Save a note under a name made from its title, which no other note in the folder has."""
    desk.check_initialised()
    name = slug(title)
    taken = {caseless(stem_of(path)) for path in desk.tree.notes([folder])} | WINDOWS_DEVICES
    while not name or name in taken:
        name = f"{slug(title) or 'note'}-{new_id(body, name)[:6]}"
    path = f"{folder}/{name}.md"
    data = (frontmatter(properties | {"date": f"{desk.clock.now():%Y-%m-%d}", "by": desk.operator}) + body).encode(
        errors="replace"
    )
    change.put(path, data)
    return Note(path, data)


def new_lesson(desk: Desk, change: Change, body: str, **properties: Value) -> Lesson:
    properties = {"type": "lesson", "status": ACTIVE, "project": desk.project} | properties
    return lesson_of(new_note(desk, change, desk.layout.folders.lessons, split_lesson(body)[0], body, properties))


class Lessons:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def add(self, rule: str, why: str, how: str, force: bool = False, **options: Unpack[WriteOptions]) -> Receipt:
        """Teach every agent a rule. If a lesson already says it, the receipt points there, unless `force`."""
        with self._desk.writer.change(**options) as change:
            body = lesson_body(change, required(rule, "rule"), required(why, "why"), required(how, "how"))
            known = [lesson for lesson in all_lessons(self._desk) if lesson.status != RETIRED]
            if force:
                known = [
                    lesson
                    for lesson in known
                    if change.request_id and split_lesson(body) == (lesson.rule, lesson.why, lesson.how)
                ]
            if lesson := twin_of(split_lesson(body)[0], self._desk.project, known):
                change.read(lesson.path)
                cure = f"Run `vaultmem lesson accept {lesson.name}`" if lesson.status == PROPOSED else "Edit that one"
                change.warnings.append(
                    f"nothing was added: {lesson.path} already says this. {cure}, or add yours with --force."
                )
            else:
                lesson = new_lesson(self._desk, change, body)
        return change.receipt(lesson.path)

    def accept(self, name: str, **options: Unpack[WriteOptions]) -> Receipt:
        """Serve a proposed or retired lesson from now on."""
        return self._set_status(name, ACTIVE, options)

    def retire(self, name: str, **options: Unpack[WriteOptions]) -> Receipt:
        """Stop serving a lesson. Its file stays."""
        return self._set_status(name, RETIRED, options)

    def list(self, proposed: bool = False, retired: bool = False) -> LessonList:
        """The lessons that are served, newest first. Or those that wait to be accepted, or the retired ones."""
        wanted = {status for status, chosen in ((PROPOSED, proposed), (RETIRED, retired)) if chosen} or {ACTIVE}
        return LessonList(
            tuple(x for x in all_lessons(self._desk) if x.status in wanted and self._desk.serves(*x.projects))
        )

    def import_(
        self, folder: str | os.PathLike[str] | None = None, include_user: bool = False, **options: Unpack[WriteOptions]
    ) -> "ImportReport":
        """Bring in Claude Code's memory folders, or one of them. Running it again adds only what is new."""
        from vaultmem.memory.client_memory import import_memories

        return import_memories(self._desk, folder, include_user, **options)

    def _set_status(self, name: str, status: str, options: WriteOptions) -> Receipt:
        wanted = caseless(name.strip("[] ").removesuffix(".md"))
        with self._desk.writer.change(**options) as change:
            paths = [x.path for x in all_lessons(self._desk) if wanted in (caseless(x.name), caseless(x.path[:-3]))]
            if not paths:
                raise NotFound(f"there is no lesson {name!r}. `vaultmem lesson list` gives their names.")
            if paths[1:]:
                raise InvalidInput(f"{name!r} can mean {', '.join(paths)}. Give the whole path.")
            note = Note(paths[0], change.read(paths[0]) or b"")
            if not change.is_retry(f"make {note.path} {status}"):
                change.put(note.path, with_property(note, "status", status))
        return change.receipt(paths[0])
