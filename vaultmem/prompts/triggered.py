"""What an agent is given at a tool call: the notes whose triggers it meets, or what is known of its error."""

from collections.abc import Collection, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from vaultmem.base import kinds
from vaultmem.base.wording import as_reference, one_line, shortened
from vaultmem.memory.lesson_notes import lesson_of
from vaultmem.notes.decision_records import title_of
from vaultmem.notes.note import Note, outcome_of, outcome_section_of
from vaultmem.notes.prose import opening
from vaultmem.notes.statuses import Status
from vaultmem.notes.triggers import commands_of, paths_of
from vaultmem.prompts.budget import pack
from vaultmem.prompts.kept import Kept, state_of
from vaultmem.prompts.sources import Sources
from vaultmem.repository.docs import RULE_FOLDERS
from vaultmem.writing.workspace import Workspace

if TYPE_CHECKING:
    from vaultmem.repository.source import Source

_ROOM_CHARS = 2400  # In any script, this is within what a hook may print.
_SHORTEST_CHARS = 120
_MOST_QUOTED = 6
_RULE_CHARS, _GIST_CHARS = 1200, 200
_CUT = " (Cut: read the rest.)"
_MOST_FOLDERS = 100


class Triggered(NamedTuple):
    notes: dict[Note, tuple[list[str], list[str]]]
    """Those that hold for a project, each with its patterns of paths and of commands."""
    of_repository: Collection[Note]
    """Those of them that are its repository's decision records and rule files."""
    folders: list[str]
    """Where another is likely to turn up, the likeliest first. The repository's are absolute."""


_kept: Kept[Triggered] = Kept()


def triggered_in(workspace: Workspace, repository: "Source | None") -> Triggered:
    """Each turn of each conversation asks. So a watcher or a server reads the notes only if one has changed."""
    theirs = repository.tree.stamps_of(chain(*repository.tree.listed())) if repository else {}
    state = state_of(workspace.tree.without_operators().stamps()), state_of(theirs)
    return _kept.get(workspace, state, lambda: _read(Sources(workspace), repository), repository and repository.top)


def _read(sources: Sources, repository: "Source | None") -> Triggered:
    """A draft stops nobody. A repository's files have no say over commands."""
    policy, folders, notes = sources.workspace.policy, sources.workspace.layout.folders, sources.with_triggers()
    holding = (note for note in sources.served(notes) if policy.status_of(note) != Status.PROPOSED)
    patterns = {note: (paths_of(note), commands_of(note)) for note in holding}
    theirs = [note for note in (*repository.decisions(), *repository.rules()) if paths_of(note)] if repository else []
    patterns |= {note: (paths_of(note), []) for note in theirs}
    outside = (str((repository.top / note.path).parent) for note in theirs if repository)
    parents = (path.rpartition("/")[0] for path in (*(note.path for note in notes), *sources.paths))
    to_watch = dict.fromkeys(["", folders.lessons, folders.wiki, folders.decisions, *outside, *parents])
    return Triggered(patterns, frozenset(theirs), list(to_watch)[:_MOST_FOLDERS])


def notes_block(workspace: Workspace, notes: Sequence[Note], of_repository: Collection[Note] = ()) -> str:
    """Lessons come first. Past the first few, notes are only named, and then counted."""
    notes = sorted(notes, key=lambda note: (note in of_repository, workspace.policy.kind_of(note) != kinds.LESSON))
    texts = (_in_short(note) if note in of_repository else _in_full(workspace, note) for note in notes[:_MOST_QUOTED])
    others = [as_reference(one_line(f"Also: {note.path}")) for note in notes[_MOST_QUOTED:]]
    named = list(pack(others, _ROOM_CHARS // 2, margin=len("- \n"), gapless=True).values())
    room = _ROOM_CHARS - sum(map(len, named))
    packed = pack(list(map(as_reference, texts)), room, shortest=_SHORTEST_CHARS, margin=len(f"- {_CUT}\n"))
    shown = [text + (_CUT if text.endswith("…") else "") for text in packed.values()] + named
    if left_out := len(notes) - len(shown):
        shown.append(f"And {left_out} more. `vaultmem told` names them.")
    return block_of(shown)


def block_of(items: Sequence[str]) -> str:
    return "<vault-memory>\n" + "".join(f"- {item}\n" for item in items) + "</vault-memory>" if items else ""


def _in_short(note: Note) -> str:
    """The agent can open it. A rule is short and is meant whole, and a record is long."""
    is_rule = note.path.startswith(RULE_FOLDERS)
    text = (
        shortened(note.body, _RULE_CHARS) if is_rule else f"{title_of(note)}. {opening(outcome_of(note), _GIST_CHARS)}"
    )
    return f"{one_line(note.path)} (in this repository): {text.strip()}"


def _in_full(workspace: Workspace, note: Note) -> str:
    policy, kind = workspace.policy, workspace.policy.kind_of(note)
    about = ", ".join(filter(None, (kind.name, policy.date_of(note), note.value("by") and f"by {note.value('by')}")))
    head = one_line(f"{note.path} ({about})")
    if kind != kinds.LESSON:
        return f"{head}\n{outcome_section_of(note) or note.body}"
    lesson = lesson_of(note, policy)
    parts = (head, lesson.rule, lesson.how and f"How: {lesson.how}", lesson.why and f"Why: {lesson.why}")
    return "\n".join(filter(None, parts))
