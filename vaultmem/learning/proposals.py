"""What a model proposes. Each note is new, is marked as derived, cites its evidence, and waits to be accepted."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from vaultmem.base import kinds
from vaultmem.base.errors import Refused
from vaultmem.base.kinds import Kind
from vaultmem.base.wording import one_line, shortened
from vaultmem.entries.entry import Entry, inline
from vaultmem.learning.material import EntryPart, evidence_in, items_in, link_to, text_in
from vaultmem.memory.lesson_notes import (
    all_lessons,
    find_duplicate,
    lesson_body,
    lesson_notes,
    name_neighbours,
    new_lesson,
    split_lesson,
)
from vaultmem.memory.proposals import APPLIES_WHEN, PROPOSED_APPLIES_WHEN, decisions_and_standards, gist_of
from vaultmem.notes.note import Note
from vaultmem.notes.policy import projects_of
from vaultmem.notes.reader import Reader
from vaultmem.notes.similarity import same_wording, subject_words
from vaultmem.notes.statuses import Status
from vaultmem.notes.text import as_text
from vaultmem.notes.triggers import PATTERN_CHARS
from vaultmem.prompts.budget import pack
from vaultmem.writing.change import Change
from vaultmem.writing.frontmatter import Value, with_property
from vaultmem.writing.new_note import new_note
from vaultmem.writing.secrets import as_served
from vaultmem.writing.workspace import Workspace

LESSONS_SHAPE = (
    '"lessons": [{"rule": "one general sentence", "why": "...", "how": "...", '
    '"applies_when": [], "paths": [], "commands": [], "evidence": [n, ...]}]'
)
TRIGGERS = (
    "`applies_when` has a few things that someone would type when they need it. `paths` are globs of the files that it "
    "is about, such as `db/migrations/**`. `commands` are globs of the commands that would break it, such as "
    "`git push*--force*`. An agent is stopped once at each, so give only narrow ones, or none."
)
_NOTE_SHAPE = '[{"title": "...", "text": "...", "applies_when": [], "paths": [], "evidence": [n, ...]}]'
TASK = f"""From these records of work, draw what a colleague's agent must know next time. Most records hold nothing of \
the sort: then give empty lists. Repeat nothing that is `known`, in any words, even if it is retired.
- A lesson is a rule that a mistake or a correction taught, and that will hold again. A one-off remark is none. \
If an error showed the mistake, quote it in `why`.
- A decision is a choice that the user made or accepted. Its title states it, and its text says why, and what was \
turned down. If it was reversed later, give only what holds at the end.
- A standard is a settled way of working.
For each known item that `lacks_applies_when`, you may give that too, by its number.
The shape: {{{LESSONS_SHAPE}, "decisions": {_NOTE_SHAPE}, "standards": {_NOTE_SHAPE}, \
"applies_when": [{{"known": n, "applies_when": ["..."]}}]}}
{TRIGGERS}"""
_LISTS = (APPLIES_WHEN, "paths", "commands")
_MOST_IN_A_LIST = 6
_MOST_WITHOUT_OCCASIONS = 5  # Notes whose `applies_when` one call asks for.
_KNOWN_CHARS = 300
_JSON_CHARS_PER_NOTE = 60


class Proposal(NamedTuple):
    """A note from a model's reply: its texts, the entries that it cites, and when it applies."""

    texts: tuple[str, ...]
    evidence: list[Entry]
    lists: dict[str, list[str]]

    def properties(self, change: Change) -> dict[str, Value]:
        """The frontmatter of its note."""
        project = project_of(self.evidence)
        lists = {name: list(map(change.mask, texts)) for name, texts in self.lists.items() if texts}
        evidence = list(dict.fromkeys(map(link_to, self.evidence)))
        return {"status": str(Status.PROPOSED), "project": project, **lists, "derived": True, "evidence": evidence}


def project_of(evidence: Sequence[Entry]) -> str | None:
    """A note belongs to a project if its evidence does: one client's work must not turn up in another's."""
    return next(filter(None, (entry.project for entry in evidence)), None)


class Known:
    """The lessons, decisions and standards to show the model: all of the project's while they fit, else the closest."""

    def __init__(self, workspace: Workspace, chunk: Sequence[EntryPart], room: int) -> None:
        policy, of_chunk = workspace.policy, replace(workspace, project=chunk[0].entry.project)
        notes = [*lesson_notes(workspace), *decisions_and_standards(workspace)]
        ours = (x for x in notes if of_chunk.in_project(*projects_of(x)) and not policy.is_hidden(x.path))
        texts = {note: _gist(workspace, as_served(note, workspace.layout)) for note in ours}
        words = subject_words(" ".join(part.text for part in chunk))
        closest = sorted(texts, key=lambda note: -len(words & subject_words(texts[note])))
        fitting = pack([texts[note] for note in closest], room, margin=_JSON_CHARS_PER_NOTE, gapless=True)
        numbered = dict(enumerate(closest[: len(fitting)], 1))
        lacking = [number for number, note in numbered.items() if policy.serves(note) and _lacks_occasions(note)]
        self._lacking = {str(number): numbered[number].path for number in lacking[:_MOST_WITHOUT_OCCASIONS]}
        self.rows = [
            {"n": number, "text": texts[note]} | ({"lacks_applies_when": True} if str(number) in self._lacking else {})
            for number, note in numbered.items()
        ]

    def occasions_in(self, reply: dict[str, Any]) -> dict[str, list[str]]:
        """By path, for the notes that it was asked about."""
        items = items_in(reply, APPLIES_WHEN) if reply.get(APPLIES_WHEN) else []
        asked = (item for item in items if str(item.get("known")) in self._lacking)
        return {self._lacking[str(item["known"])]: _list_in(item, APPLIES_WHEN) for item in asked}


def _gist(workspace: Workspace, note: Note) -> str:
    kind = workspace.policy.kind_of(note)
    text = one_line(split_lesson(note.body)[0]) if kind == kinds.LESSON else gist_of(note)
    return shortened(f"{kind.name}: {text}", _KNOWN_CHARS)


def _lacks_occasions(note: Note) -> bool:
    return not note.broken and not note.values(APPLIES_WHEN) and PROPOSED_APPLIES_WHEN not in note.properties


def _list_in(item: dict[str, Any], name: str) -> list[str]:
    """These are extras, so what is no text, or would match anything, is passed over."""
    value = item.get(name)
    texts = (one_line(text) for text in (value if isinstance(value, list) else [value]) if isinstance(text, str))
    return [text for text in texts if text.strip("*?/. ") and len(text) <= PATTERN_CHARS][:_MOST_IN_A_LIST]


def lessons_in(reply: dict[str, Any], chunk: Sequence[EntryPart]) -> list[Proposal]:
    return _proposals(reply, "lessons", ("rule", "why", "how"), chunk)


def notes_in(reply: dict[str, Any], kind: Kind, chunk: Sequence[EntryPart]) -> list[Proposal]:
    name = f"{kind.name}s"
    return _proposals(reply, name, ("title", "text"), chunk) if reply.get(name) is not None else []


def _proposals(reply: dict[str, Any], name: str, parts: tuple[str, ...], chunk: Sequence[EntryPart]) -> list[Proposal]:
    return [
        Proposal(
            tuple(text_in(item, part) for part in parts),
            evidence_in(item, chunk),
            {each: _list_in(item, each) for each in _LISTS},
        )
        for item in items_in(reply, name)
    ]


def propose_lessons(workspace: Workspace, change: Change, proposals: list[Proposal]) -> Iterator[str]:
    """Save the new ones, and yield their paths. A retired one stays retired."""
    lessons = all_lessons(workspace)
    for proposal in proposals:
        body, properties = lesson_body(change, *proposal.texts), proposal.properties(change)
        if not find_duplicate(split_lesson(body)[0], str(properties["project"] or ""), lessons):
            lesson = new_lesson(workspace, change, body, **properties)
            name_neighbours(change, lesson, lessons)
            lessons.append(lesson)
            yield lesson.path


def propose_notes(workspace: Workspace, change: Change, kind: Kind, proposals: list[Proposal]) -> Iterator[str]:
    """Save the decisions or standards that the vault does not have in these words, and yield their paths."""
    folder = workspace.layout.folder_for(kind)
    notes = list(Reader(workspace.tree).each(workspace.tree.notes([folder]))) if proposals else []
    for proposal in proposals:
        title, text = (change.mask(part) for part in proposal.texts)
        if not any(same_wording(text, split_lesson(x.body)[0]) or same_wording(title, x.title) for x in notes):
            body = f"# {inline(one_line(title))}\n\n{as_text(text)}\n"
            properties = {"type": kind.name, "title": one_line(title), **proposal.properties(change)}
            notes.append(new_note(workspace, change, folder, title, body, properties))
            yield notes[-1].path


def propose_occasions(change: Change, occasions: dict[str, list[str]]) -> Iterator[str]:
    for path, texts in occasions.items():
        with suppress(Refused):  # Its frontmatter is too unusual to add to.
            if texts and (data := change.read(path)) and _lacks_occasions(note := Note(path, data)):
                change.put(path, with_property(note, PROPOSED_APPLIES_WHEN, list(map(change.mask, texts))))
                yield path
