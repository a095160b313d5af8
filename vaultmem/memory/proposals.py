"""What waits for a person: lessons, and the decisions, standards and `applies_when` that a model has proposed."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from vaultmem.base import kinds
from vaultmem.base.wording import one_line
from vaultmem.memory.lesson_notes import EVERYWHERE, Lesson, lesson_of
from vaultmem.notes.note import Note, outcome_of
from vaultmem.notes.policy import Policy, is_derived
from vaultmem.notes.prose import opening
from vaultmem.notes.reader import Reader
from vaultmem.notes.statuses import Status
from vaultmem.writing.frontmatter import with_property
from vaultmem.writing.workspace import Workspace

APPLIES_WHEN = "applies_when"
PROPOSED_APPLIES_WHEN = "proposed_applies_when"
"""Once it is settled it stays, empty, so that it is not proposed again."""
_GIST_CHARS = 200


def decisions_and_standards(workspace: Workspace) -> list[Note]:
    """Those in their own folders, which is where a model's go."""
    folders, policy = workspace.layout.folders, workspace.policy
    paths = workspace.tree.notes([folders.decisions, folders.standards]) if workspace.layout.initialised else []
    notes = Reader(workspace.tree).each(path for path in paths if not policy.is_hidden(path))
    return [note for note in notes if policy.kind_of(note) in (kinds.DECISION, kinds.STANDARD)]


def proposals_in(notes: Iterable[Note], policy: Policy) -> Iterator[Lesson]:
    for note in notes:
        status, kind = policy.status_of(note), policy.kind_of(note)
        if kind == kinds.LESSON and (status == Status.PROPOSED or is_proposed_everywhere(note, policy)):
            yield lesson_of(note, policy)
        elif status == Status.PROPOSED and is_derived(note):
            yield replace(lesson_of(note, policy), kind=kind.name, rule=gist_of(note))
        elif status != Status.RETIRED and (occasions := note.values(PROPOSED_APPLIES_WHEN)):
            yield replace(lesson_of(note, policy), kind=APPLIES_WHEN, rule=one_line("; ".join(occasions)))


def is_proposed_everywhere(note: Note, policy: Policy) -> bool:
    return bool(note.value(EVERYWHERE)) and policy.serves(note) and lesson_of(note, policy).proposed_everywhere


def gist_of(note: Note) -> str:
    return f"{note.title}: {opening(outcome_of(note), _GIST_CHARS)}".removesuffix(": ")


def with_occasions_settled(note: Note, *, is_accepted: bool) -> Note:
    if is_accepted:
        occasions = note.values(APPLIES_WHEN, PROPOSED_APPLIES_WHEN)
        note = Note(note.path, with_property(note, APPLIES_WHEN, occasions))
    return Note(note.path, with_property(note, PROPOSED_APPLIES_WHEN, []))
