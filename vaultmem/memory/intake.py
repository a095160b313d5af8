"""What coding clients and assistants send to a vault. Each write may be repeated, and is then stored once."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Unpack

import msgspec

from vaultmem.base.errors import InvalidInput
from vaultmem.base.layout import SESSIONS
from vaultmem.base.limits import required
from vaultmem.base.names import checked_id, checked_name
from vaultmem.base.results import Skipped
from vaultmem.base.scopes import TEAM
from vaultmem.base.wording import counted
from vaultmem.entries.store import EntryStore
from vaultmem.memory.lesson_import import ImportReport, SentMemory, import_memories
from vaultmem.memory.log import Log
from vaultmem.memory.people.facts import Facts
from vaultmem.memory.projects import Project, Projects, RepositoryFacts
from vaultmem.memory.turns import BRANCH_CHARS, Draft, Extract, RewindMark, TurnStore, clipped
from vaultmem.memory.usage import store_uses
from vaultmem.writing.change import Receipt, WriteOptions
from vaultmem.writing.likely_secrets import Masker
from vaultmem.writing.secrets import MASK
from vaultmem.writing.workspace import Workspace

_TURN_ID = re.compile("[a-z1-9]{12}")


@dataclass(frozen=True)
class SentTurn:
    """The extract of a turn, made on the machine that has its transcript."""

    id: str
    time: str
    source: str
    text: str
    project: str | None = None
    offset: int = 0
    records: int | None = None
    """It grows with the turn. None for a text from another tool."""
    branch: str | None = None
    changed: int | None = None
    """How many of the files that the text lists first were changed."""
    commands: int | None = None
    interrupted: bool | None = None
    refused: bool | None = None
    scripted: bool | None = None
    rewound: bool | None = None
    """None leaves that as it is. With an empty text, a stored turn is only marked, or unmarked."""


@dataclass(frozen=True)
class CaptureReport:
    """What `capture` did."""

    captured: int
    """Turns that were new. With a dry run, those that would be."""
    summarised: int
    skipped: tuple[Skipped, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class TurnIds:
    ids: tuple[str, ...]


class Intake:
    """The operations behind hooks, `capture`, `connect` and `lesson import`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def turns(self, turns: Sequence[SentTurn]) -> CaptureReport:
        """Keep captured turns. One that is there already is brought up to date if it has grown."""
        workspace = self._for_team()
        drafts = [self._draft(turn) for turn in msgspec.convert(turns, list[SentTurn])]  # Queued ones are JSON.
        has_transcripts = not workspace.tree.scopes.names  # A caller with a token keeps them on another machine.
        with workspace.change() as change:
            summarise = has_transcripts and workspace.machine.chat.is_set
            captured = TurnStore(workspace).store(change, drafts, summarise=summarise)
        warnings = []
        texts = (draft.content.text if isinstance(draft.content, Extract) else draft.content for draft in drafts)
        if any(MASK in text for text in texts if isinstance(text, str)):
            warnings.append("secrets were masked in some turns.")
        return CaptureReport(captured, 0, (), tuple(warnings))

    def unknown(self, times: Mapping[str, str]) -> TurnIds:
        """Of these turns, each an id with its time, those that are neither stored nor forgotten."""
        unknown = TurnStore(self._for_team()).unknown({id: self._time_of(id, time) for id, time in times.items()})
        return TurnIds(tuple(sorted(unknown)))

    def end(self, client: str, session: str) -> Receipt:
        """Log that a coding session has ended."""
        store, prefix = EntryStore.of_operator(self._for_team()), f"{client}:{session}/"
        entries = store.in_time_order(store.holding(prefix, SESSIONS))
        turns = sum((entry.field_text("source") or "").startswith(prefix) for entry in entries)
        # The event fires again after each resume. That is only news if there were more turns.
        line = f"Ended a coding session of {counted(turns, 'turn')}."
        receipt = Log(self._workspace).add(line, request_id=f"{session} {turns}")
        store_uses(self._workspace)
        return receipt

    def project(self, repository: RepositoryFacts) -> Project:
        """What a repository's project is called."""
        self._workspace.tree.scopes.only(TEAM)
        required("".join(repository.names[:1]), "repository's name")
        return Project(Projects(self._workspace).name_of(repository))

    def claim(self, repository: RepositoryFacts) -> Project:
        """The same, and keep that name for it."""
        project = self.project(repository)
        return Project(Projects(self._workspace).claim(repository)) if self._workspace.layout.initialised else project

    def has_met(self, repository: RepositoryFacts) -> bool:
        """Whether this very checkout, on this machine, was ever connected to the vault."""
        return Projects(self._workspace).has_folder(repository)

    def import_(self, memories: Sequence[SentMemory], **options: Unpack[WriteOptions]) -> ImportReport:
        """Turn a coding client's own memories into lessons."""
        workspace = self._for_team()
        for memory in memories:
            required(memory.rule, "rule")
            checked_name(memory.source, "source")
        return import_memories(workspace, memories, **options)

    def fact(
        self, person: str, text: str, source: str, kind: str = "fact", old: str = "", **options: Unpack[WriteOptions]
    ) -> Receipt:
        """Keep an entry of an assistant's own memory. It replaces the newest from that source that holds `old`."""
        self._workspace.check_initialised()
        self._workspace.tree.check_person(person)
        facts, text, old = Facts(self._workspace, person), text.strip(), old.strip()
        own = [fact for fact in reversed(facts.list().facts) if fact.source == source]
        changed = [fact for fact in own if old and old in fact.text]
        repeated = [fact for fact in own if fact.text == text]
        replaces = next((fact.id for fact in changed + repeated), None)
        return facts.set(text, kind=kind, source=source, replaces=replaces, **options)

    def _for_team(self) -> Workspace:
        self._workspace.check_initialised()
        self._workspace.tree.scopes.only(TEAM)
        return self._workspace

    def _draft(self, turn: SentTurn) -> Draft:
        content = _content_of(turn)
        project = checked_name(turn.project, "project") if turn.project else None
        return Draft(turn.id, self._time_of(turn.id, turn.time), project, checked_id(turn.source, "source"), content)

    def _time_of(self, id: str, time: str) -> datetime:
        moment = self._workspace.clock.read(time)
        if not moment or not _TURN_ID.fullmatch(id):
            raise InvalidInput("a turn's id or time cannot be read.", "Send turns with `vaultmem capture --server`.")
        return moment


def _content_of(turn: SentTurn) -> Extract | RewindMark | str:
    if not turn.text and turn.rewound is not None:
        return RewindMark(turn.rewound)
    masker = Masker()
    text = masker.mask(required(turn.text, "turn"))
    if turn.records is None:
        return text
    traits = {
        "branch": clipped(masker, turn.branch or "", BRANCH_CHARS) or None,
        "changed": turn.changed,
        "commands": turn.commands or None,
        "interrupted": turn.interrupted or None,
        "refused": turn.refused or None,
        "scripted": turn.scripted or None,
    }
    if turn.rewound is not None:
        traits["rewound"] = turn.rewound or None
    return Extract(text, turn.offset, turn.records, traits)
