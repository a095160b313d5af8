"""`lesson add`, `list`, `accept`, `retire` and `import`."""

import os
from collections.abc import Sequence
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
from vaultmem.memory.proposals import (
    APPLIES_WHEN,
    decisions_and_standards,
    is_proposed_everywhere,
    proposals_in,
    with_occasions_settled,
)
from vaultmem.memory.usage import team_uses
from vaultmem.notes.note import Note
from vaultmem.notes.policy import EXPIRES, projects_of
from vaultmem.notes.statuses import Status
from vaultmem.notes.triggers import MOST_PATTERNS, PATTERN_CHARS
from vaultmem.writing.change import Change, Receipt, WriteOptions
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
        paths: Sequence[str] = (),
        commands: Sequence[str] = (),
        expires: str | None = None,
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
        last_day = self._last_day(expires) if expires else None
        with workspace.change(**options) as change:
            triggers = {"paths": _patterns(change, paths), "commands": _patterns(change, commands)}
            body = lesson_body(change, required(rule, "rule"), required(why, "why"), required(how, "how"))
            parts = split_lesson(body)
            live = [lesson for lesson in all_lessons(workspace) if lesson.status in (Status.ACTIVE, Status.PROPOSED)]
            identical = [lesson for lesson in live if (lesson.rule, lesson.why, lesson.how) == parts]
            lesson = find_duplicate(parts[0], workspace.project, identical if force else live)
            if lesson and not force:
                change.warnings.append(_already_there(lesson))
            elif not lesson or not change.is_retry(traced=True):
                occasion = change.mask(one_line(applies_when or "")) or None
                properties = {APPLIES_WHEN: occasion, **triggers, EXPIRES: last_day, "pinned": pin or None}
                lesson = new_lesson(workspace, change, body, **properties, **proposal)
                change.warnings += [_proposed(lesson)] if is_proposal else []
            change.read(lesson.path)  # For the receipt's version.
        if lesson not in live:  # The model is asked once the lock is released.
            everyone = [lesson, *live]
            close = self._find_close("lessons", [rule_of(each) for each in everyone], [0], CLOSE_RULES)
            name_neighbours(change, lesson, live, [everyone[other] for _, other in close.pairs])
            change.warnings += close.warnings
        return change.receipt(lesson.path)

    def accept(self, name: str, **options: Unpack[WriteOptions]) -> Receipt:
        """Serve a proposal or a retired lesson from now on: in every project, if it was proposed for all."""
        return self._set_status(name, Status.ACTIVE, options)

    def retire(self, name: str, **options: Unpack[WriteOptions]) -> Receipt:
        """Stop serving a lesson, or turn down a proposal. Its file stays."""
        return self._set_status(name, Status.RETIRED, options)

    def list(self, proposed: bool = False, retired: bool = False) -> LessonList:
        """The lessons that are served, newest first. Or all proposals, or the retired lessons."""
        workspace, policy = self._workspace, self._workspace.policy
        asked = {Status.RETIRED: retired, Status.ACTIVE: not proposed and not retired}
        notes, uses = lesson_notes(workspace), team_uses(workspace)
        ours = [note for note in notes if workspace.in_project(*projects_of(note))]
        lessons = [each for each in (lesson_of(note, policy) for note in ours) if asked.get(Status(each.status))]
        if proposed:
            waiting = proposals_in([*notes, *decisions_and_standards(workspace)], policy)
            lessons += (each for each in waiting if each.proposed_everywhere or workspace.in_project(*each.projects))
        with_use = (replace(each, **uses[each.path]._asdict()) if each.path in uses else each for each in lessons)
        return LessonList(tuple(with_use), tuple(filter(None, map(policy.warning, ours))))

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
                change.put(path, self._with_status(change, note, status))
        return change.receipt(path)

    def _with_status(self, change: Change, note: Note, status: Status) -> bytes:
        policy, path = self._workspace.policy, note.path
        if any(proposal.kind == APPLIES_WHEN for proposal in proposals_in([note], policy)):
            if status == Status.RETIRED:
                change.warnings.append(f"only its proposed {APPLIES_WHEN} was turned down. {path} is still served.")
            return with_occasions_settled(note, is_accepted=status == Status.ACTIVE).source.encode()
        if status == Status.ACTIVE and is_proposed_everywhere(note, policy):
            note = Note(path, with_property(note, "project", None))
            note = Note(path, with_property(note, EVERYWHERE, "accepted"))
        if status == Status.ACTIVE and policy.has_expired(note):
            change.warnings.append(f"{path} had expired. It no longer has a last day.")
            note = Note(path, with_property(note, EXPIRES, None))
        return with_property(note, "status", str(status))

    def _last_day(self, expires: str) -> str:
        day = f"{self._workspace.clock.parse_end(expires):%Y-%m-%d}"
        if day < self._workspace.policy.today:
            raise InvalidInput(f"{day} is past, so the lesson would never be served.", "Give a later --expires.")
        return day

    def _path_of(self, name: str) -> str:
        wanted = caseless(name.strip("[] ").removesuffix(".md"))
        others = proposals_in(decisions_and_standards(self._workspace), self._workspace.policy)
        lessons = [*all_lessons(self._workspace), *others]
        paths = [lesson.path for lesson in lessons if wanted in (caseless(lesson.name), caseless(lesson.path[:-3]))]
        if not paths:
            raise NotFound(f"there is no lesson {name!r}.", "`vaultmem lesson list` gives their names.")
        if len(paths) > 1:
            raise InvalidInput(f"{name!r} can mean {', '.join(paths)}.", "Give the whole path.")
        return paths[0]


def _patterns(change: Change, given: Sequence[str]) -> list[str] | None:
    patterns = [one_line(required(pattern, "pattern")) for pattern in ([given] if isinstance(given, str) else given)]
    if len(patterns) > MOST_PATTERNS or any(len(pattern) > PATTERN_CHARS for pattern in patterns):
        limit = f"a lesson takes {MOST_PATTERNS} patterns of each sort, each of up to {PATTERN_CHARS} characters."
        raise InvalidInput(limit, "Use `*` to cover more with fewer.")
    return list(map(change.mask, patterns)) or None


def _proposed(lesson: Lesson) -> str:
    here = f"it is active in {lesson.project}, and" if lesson.project else "it belongs to no project, so it is only"
    return f"{here} proposed for all projects. If the user agrees, run `vaultmem lesson accept {lesson.name}`."


def _already_there(lesson: Lesson) -> str:
    cure = f"Run `vaultmem lesson accept {lesson.name}`" if lesson.status == Status.PROPOSED else "Edit that one"
    return f"nothing was added: {lesson.path} already says this. {cure}, or add yours with --force."
