"""`lesson add`, `list`, `accept`, `retire` and `import`."""

import os
from dataclasses import dataclass, replace
from typing import Unpack

from vaultmem.base.errors import InvalidInput, NotFound
from vaultmem.base.limits import required
from vaultmem.base.names import caseless
from vaultmem.base.processes import is_run_by_an_agent
from vaultmem.base.results import FindClose
from vaultmem.base.wording import one_line
from vaultmem.memory.lesson_import import ImportMemories, ImportReport
from vaultmem.memory.lesson_notes import (
    CLOSE_RULES,
    EVERYWHERE,
    Lesson,
    all_lessons,
    find_duplicate,
    lesson_body,
    lesson_notes,
    lesson_of,
    name_neighbours,
    new_lesson,
    rule_of,
    split_lesson,
)
from vaultmem.notes.note import Note
from vaultmem.notes.statuses import Status
from vaultmem.writing.change import Receipt, WriteOptions
from vaultmem.writing.frontmatter import with_property
from vaultmem.writing.workspace import Workspace


@dataclass(frozen=True)
class LessonList:
    lessons: tuple[Lesson, ...]
    warnings: tuple[str, ...] = ()
    """One for each lesson that is not served because it is unclear."""


class Lessons:
    """The rules that agents are given: a project's own, and those for every project."""

    def __init__(self, workspace: Workspace, import_memories: ImportMemories, find_close: FindClose) -> None:
        self._find_close = find_close
        self._workspace = workspace
        self._import_memories = import_memories

    def add(
        self,
        rule: str,
        why: str,
        how: str,
        force: bool = False,
        *,
        applies_when: str | None = None,
        pin: bool = False,
        everywhere: bool = False,
        by_agent: bool = False,
        **options: Unpack[WriteOptions],
    ) -> Receipt:
        """Teach a rule to this project's agents. If a lesson has the same words, the receipt points there."""
        for_all = everywhere or not self._workspace.project
        is_proposal = for_all and (by_agent or is_run_by_an_agent())
        workspace = replace(self._workspace, project=None) if for_all and not is_proposal else self._workspace
        proposal = {EVERYWHERE if workspace.project else "status": str(Status.PROPOSED)} if is_proposal else {}
        with workspace.change(**options) as change:
            body = lesson_body(change, required(rule, "rule"), required(why, "why"), required(how, "how"))
            parts = split_lesson(body)
            live = [lesson for lesson in all_lessons(workspace) if lesson.status in (Status.ACTIVE, Status.PROPOSED)]
            identical = [lesson for lesson in live if (lesson.rule, lesson.why, lesson.how) == parts]
            lesson = find_duplicate(parts[0], workspace.project, identical if force else live)
            if lesson and not force:
                change.warnings.append(_already_there(lesson))
            elif not lesson or not change.is_retry(traced=True):
                occasion = change.mask(one_line(applies_when or "")) or None
                lesson = new_lesson(workspace, change, body, applies_when=occasion, pinned=pin or None, **proposal)
                change.warnings += [_proposed(lesson)] if is_proposal else []
            change.read(lesson.path)  # For the receipt's version.
        if lesson not in live:  # The model is asked once the lock is released.
            everyone = [lesson, *live]
            close = self._find_close("lessons", [rule_of(each) for each in everyone], [0], CLOSE_RULES)
            name_neighbours(change, lesson, live, [everyone[other] for _, other in close.pairs])
            change.warnings += close.warnings
        return change.receipt(lesson.path)

    def accept(self, name: str, **options: Unpack[WriteOptions]) -> Receipt:
        """Serve a proposed or retired lesson from now on: in every project, if it was proposed for all."""
        return self._set_status(name, Status.ACTIVE, options)

    def retire(self, name: str, **options: Unpack[WriteOptions]) -> Receipt:
        """Stop serving a lesson. Its file stays."""
        return self._set_status(name, Status.RETIRED, options)

    def list(self, proposed: bool = False, retired: bool = False) -> LessonList:
        """The lessons that are served, newest first. Or those that wait to be accepted, or the retired ones."""
        workspace, policy = self._workspace, self._workspace.policy
        asked = {Status.PROPOSED: proposed, Status.RETIRED: retired, Status.ACTIVE: not proposed and not retired}
        lessons, warnings = [], []
        for note in lesson_notes(workspace):
            lesson = lesson_of(note, policy)
            if proposed and lesson.proposed_everywhere and lesson.status == Status.ACTIVE:
                lessons.append(lesson)
            elif not workspace.in_project(*lesson.projects):
                continue
            elif warning := policy.warning(note):
                warnings.append(warning)
            elif asked[Status(lesson.status)]:
                lessons.append(lesson)
        return LessonList(tuple(lessons), tuple(warnings))

    def import_(
        self, folder: str | os.PathLike[str] | None = None, include_user: bool = False, **options: Unpack[WriteOptions]
    ) -> ImportReport:
        """Bring in Claude Code's memories of this repository, or a named folder. Running it again adds what is new."""
        return self._import_memories(folder, include_user, options)

    def _set_status(self, name: str, status: Status, options: WriteOptions) -> Receipt:
        with self._workspace.change(**options) as change:
            path = self._path_of(name)
            note = Note(path, change.read(path) or b"")
            if not change.is_retry(work=f"make {path} {status}"):
                lesson = lesson_of(note, self._workspace.policy)
                if lesson.proposed_everywhere and lesson.status == status == Status.ACTIVE:
                    note = Note(path, with_property(note, "project", None))
                    note = Note(path, with_property(note, EVERYWHERE, "accepted"))
                change.put(path, with_property(note, "status", str(status)))
        return change.receipt(path)

    def _path_of(self, name: str) -> str:
        wanted = caseless(name.strip("[] ").removesuffix(".md"))
        lessons = all_lessons(self._workspace)
        paths = [lesson.path for lesson in lessons if wanted in (caseless(lesson.name), caseless(lesson.path[:-3]))]
        if not paths:
            raise NotFound(f"there is no lesson {name!r}.", "`vaultmem lesson list` gives their names.")
        if len(paths) > 1:
            raise InvalidInput(f"{name!r} can mean {', '.join(paths)}.", "Give the whole path.")
        return paths[0]


def _proposed(lesson: Lesson) -> str:
    here = f"it is active in {lesson.project}, and" if lesson.project else "it belongs to no project, so it is only"
    return f"{here} proposed for all projects. If the user agrees, run `vaultmem lesson accept {lesson.name}`."


def _already_there(lesson: Lesson) -> str:
    cure = f"Run `vaultmem lesson accept {lesson.name}`" if lesson.status == Status.PROPOSED else "Edit that one"
    return f"nothing was added: {lesson.path} already says this. {cure}, or add yours with --force."
