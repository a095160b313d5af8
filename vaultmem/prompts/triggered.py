"""What an agent is given at a tool call: the notes whose triggers it meets, or what is known of its error."""

from collections.abc import Sequence

from vaultmem.base import kinds
from vaultmem.base.wording import as_reference, one_line
from vaultmem.memory.lesson_notes import lesson_of
from vaultmem.notes.note import Note, outcome_section_of
from vaultmem.notes.statuses import Status
from vaultmem.prompts.budget import pack
from vaultmem.prompts.sources import Sources
from vaultmem.writing.workspace import Workspace

_ROOM_CHARS = 2400  # In any script, this is within what a hook may print.
_SHORTEST_CHARS = 200
_MOST_FOLDERS = 100


def notes_with_triggers(sources: Sources) -> list[Note]:
    """Those that hold for this project. A draft stops nobody."""
    policy = sources.workspace.policy
    return [note for note in sources.served(sources.with_triggers()) if policy.status_of(note) != Status.PROPOSED]


def folders_to_watch(sources: Sources) -> list[str]:
    """Where a note with triggers is likely to turn up, the likeliest first."""
    folders = sources.workspace.layout.folders
    paths = [*(note.path for note in sources.with_triggers()), *sources.paths_by_owner[None]]
    parents = (path.rpartition("/")[0] for path in paths)
    return list(dict.fromkeys(["", folders.lessons, folders.wiki, folders.decisions, *parents]))[:_MOST_FOLDERS]


def notes_block(workspace: Workspace, notes: Sequence[Note]) -> str:
    """Lessons come first. Those notes that do not fit are counted."""
    notes = sorted(notes, key=lambda note: workspace.policy.kind_of(note) != kinds.LESSON)
    items = [as_reference(_in_full(workspace, note)) for note in notes]
    shown = list(pack(items, _ROOM_CHARS, shortest=_SHORTEST_CHARS, margin=len("- \n")).values())
    if left_out := len(items) - len(shown):
        shown.append(f"And {left_out} more. `vaultmem told` names them.")
    return block_of(shown)


def block_of(items: Sequence[str]) -> str:
    return "<vault-memory>\n" + "".join(f"- {item}\n" for item in items) + "</vault-memory>" if items else ""


def _in_full(workspace: Workspace, note: Note) -> str:
    policy, kind = workspace.policy, workspace.policy.kind_of(note)
    about = ", ".join(filter(None, (kind.name, policy.date_of(note), note.value("by") and f"by {note.value('by')}")))
    head = one_line(f"{note.path} ({about})")
    if kind != kinds.LESSON:
        return f"{head}\n{outcome_section_of(note) or note.body}"
    lesson = lesson_of(note, policy)
    parts = (head, lesson.rule, lesson.how and f"How: {lesson.how}", lesson.why and f"Why: {lesson.why}")
    return "\n".join(filter(None, parts))
