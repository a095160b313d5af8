"""A lesson's note: a rule, why it exists and how to apply it. Reading them all, and writing a new one."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from vaultmem.base import kinds
from vaultmem.base.names import project_key
from vaultmem.base.wording import one_line, shortened
from vaultmem.notes.note import Note, once_for_each_note, stem_of
from vaultmem.notes.policy import Policy, expiry_of, projects_of
from vaultmem.notes.reader import Reader
from vaultmem.notes.statuses import Status
from vaultmem.notes.text import as_text, from_text
from vaultmem.notes.triggers import commands_of, paths_of
from vaultmem.writing.change import Change
from vaultmem.writing.frontmatter import Value
from vaultmem.writing.new_note import new_note
from vaultmem.writing.workspace import Workspace

EVERYWHERE = "everywhere"
"""The property of a project's lesson that is proposed for all."""
CLOSE_RULES = 0.44
"""Rules this close are on one subject. Whether they agree, no embedding can tell."""
_COMPARED_CHARS = 500  # The start of a rule, by which lessons are compared.
_MOST_NAMED = 3  # Close lessons that one receipt names.
_HEADING = re.compile(r"^#{1,6} .*", re.MULTILINE)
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
    """`active`, `proposed`, `retired` or `unknown`. Only an active lesson is served."""
    project: str | None
    projects: tuple[str, ...]
    """All that it is for. `project` is the first."""
    date: str | None
    source: str | None
    pinned: bool = False
    """The opening context never cuts it."""
    proposed_everywhere: bool = False
    """An agent holds that it applies to every project. Until a person accepts that, it is served in its own."""
    by: str | None = None
    paths: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    expires: str | None = None
    given: int = 0
    """In how many of the team's conversations it has applied. Only `lesson list` counts that."""
    last_given: str | None = None
    kind: str = kinds.LESSON.name
    """Among proposals, also `decision`, `standard`, or `applies_when` for that property of a note."""


def split_lesson(body: str) -> tuple[str, str, str]:
    """The rule, why and how. A note with no rule above its sections has its heading for one."""
    prose = _with_code_hidden(body)
    labels = list(_PART.finditer(prose))
    ends = [*(label.start() for label in labels), len(body)]
    parts = {
        (label[1] or label[2])[:3].lower(): body[label.end() : end] for label, end in zip(labels, ends[1:], strict=True)
    }
    opening = rule = body[: ends[0]]
    for heading in reversed(list(_HEADING.finditer(prose, 0, ends[0]))):
        rule = rule[: heading.start()] + rule[heading.end() :]
    rule = rule.strip() or opening.strip("# \n")
    return from_text(rule), from_text(parts.get("why", "")), from_text(parts.get("how", ""))


def _with_code_hidden(body: str) -> str:
    """At the same offsets. A comment in a block of code is no heading."""
    if "```" not in body and "~~~" not in body:
        return body  # The usual case. Every `context` reads all lessons, and need not load the parser.
    from vaultmem.notes.markdown import Markdown

    return Markdown(body).prose


def lesson_of(note: Note, policy: Policy) -> Lesson:
    return _lesson_on(note, policy, policy.today)


@once_for_each_note
def _lesson_on(note: Note, policy: Policy, today: str) -> Lesson:
    """It may expire overnight."""
    rule, why, how = split_lesson(note.without_comments().body)
    status, projects = policy.status_of(note), projects_of(note)
    return Lesson(
        name=stem_of(note.path),
        path=note.path,
        rule=rule or note.title,
        why=why,
        how=how,
        status=str(Status.RETIRED if status == Status.DONE else status),
        project=projects[0] if projects else None,
        projects=tuple(projects),
        date=note.date,
        source=note.value("source") or None,
        pinned=note.value("pinned").lower() in ("true", "yes"),
        proposed_everywhere=bool(projects) and note.value(EVERYWHERE) == Status.PROPOSED,
        by=note.value("by") or None,
        paths=tuple(paths_of(note)),
        commands=tuple(commands_of(note)),
        expires=expiry_of(note),
    )


def lesson_notes(workspace: Workspace) -> list[Note]:
    """The notes of all lessons, whatever their status, newest first."""
    policy = workspace.policy
    paths = workspace.tree.notes([workspace.layout.folders.lessons]) if workspace.layout.initialised else []
    notes = Reader(workspace.tree).each(path for path in paths if not policy.is_excluded(path))
    lessons = [note for note in notes if policy.kind_of(note) == kinds.LESSON]
    return sorted(lessons, key=lambda note: note.date or "", reverse=True)


def all_lessons(workspace: Workspace) -> list[Lesson]:
    """Newest first."""
    return [lesson_of(note, workspace.policy) for note in lesson_notes(workspace)]


def reaching(project: str | None, lessons: Iterable[Lesson]) -> list[Lesson]:
    """The lessons that reach everyone whom a new one for this project would reach."""
    key = project_key(project)
    return [lesson for lesson in lessons if not lesson.projects or key in map(project_key, lesson.projects)]


def find_duplicate(rule: str, project: str | None, lessons: Iterable[Lesson]) -> Lesson | None:
    """A lesson that already gives this rule to this project, in the same words."""
    from vaultmem.notes.similarity import same_wording

    return next((lesson for lesson in reaching(project, lessons) if same_wording(rule, lesson.rule)), None)


def lesson_body(change: Change, rule: str, why: str, how: str) -> str:
    rule, why, how = (as_text(change.mask(text)) for text in (rule, why, how))
    return f"{rule}\n\n## Why\n{why}\n\n## How to apply\n{how}\n"


def new_lesson(workspace: Workspace, change: Change, body: str, **properties: Value) -> Lesson:
    """Save a lesson in a file of its own."""
    properties = {"type": kinds.LESSON.name, "status": str(Status.ACTIVE), "project": workspace.project} | properties
    note = new_note(workspace, change, workspace.layout.folders.lessons, split_lesson(body)[0], body, properties)
    return lesson_of(note, workspace.policy)


def rule_of(lesson: Lesson) -> str:
    """The text by which lessons are compared. Their reasons may differ when their rules do not."""
    return one_line(lesson.rule)[:_COMPARED_CHARS]


def served_together(one: Lesson, other: Lesson) -> bool:
    projects = [set(map(project_key, lesson.projects)) for lesson in (one, other)]
    return not all(projects) or not projects[0].isdisjoint(projects[1])


def name_neighbours(change: Change, new: Lesson, others: Iterable[Lesson], by_meaning: Iterable[Lesson] = ()) -> None:
    """Have the receipt name the lessons that a new one may repeat or contradict."""
    from vaultmem.notes.similarity import closest

    live = [lesson for lesson in others if lesson.status != Status.RETIRED and lesson.path != new.path]
    by_words = closest(new.rule, {lesson: lesson.rule for lesson in reaching(new.project, live)})
    close = dict.fromkeys([*by_words, *(lesson for lesson in by_meaning if served_together(new, lesson))])
    for lesson in list(close)[:_MOST_NAMED]:
        change.warnings.append(
            f'{new.path} is close to {lesson.path}: "{shortened(one_line(lesson.rule), 200)}" '
            "If they say the same or contradict each other, retire one."
        )
