"""What hooks ask of a vault beyond the library's own operations. Each is a route, for a machine with no clone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

from vaultmem.base.arguments import required
from vaultmem.base.errors import InvalidInput
from vaultmem.base.names import checked_id, checked_name
from vaultmem.base.results import Context
from vaultmem.base.scopes import TEAM
from vaultmem.base.wording import counted
from vaultmem.clients.capture import CaptureReport
from vaultmem.clients.cursors import Cursors
from vaultmem.clients.destination import VaultTurns, name_in
from vaultmem.clients.sessions import Sessions
from vaultmem.memory.lesson_import import ImportReport, SentMemory, import_memories
from vaultmem.memory.log import Log
from vaultmem.memory.people.facts import Facts
from vaultmem.memory.projects import Project, RepositoryFacts
from vaultmem.memory.turns import Draft, Extract
from vaultmem.prompts.context import lesson_news
from vaultmem.writing.change import Receipt, WriteOptions
from vaultmem.writing.likely_secrets import Masker
from vaultmem.writing.workspace import Workspace

_ID = re.compile("[a-z1-9]{12}")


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


class HookCalls:
    """Each of its writes may be repeated."""

    def __init__(self, workspace: Workspace) -> None:
        workspace.check_initialised()
        self._workspace = workspace

    def turns(self, turns: Sequence[SentTurn], dry_run: bool = False) -> CaptureReport:
        """Keep captured turns. One that is there already is brought up to date if it has grown."""
        self._workspace.tree.scopes.only(TEAM)
        destination = VaultTurns(self._workspace, summarise=False, dry_run=dry_run)
        captured = destination.store([self._draft(turn) for turn in turns])
        return CaptureReport(captured, 0, (), tuple(destination.warnings))

    def end(self, client: str, session: str) -> Receipt:
        """Log that a coding session has ended."""
        self._workspace.tree.scopes.only(TEAM)
        turns = Sessions(self._workspace, Cursors(self._workspace.tree.root)).turns_of(client, session)
        # The event fires again after each resume. That is only news if there were more turns.
        line = f"Ended a coding session of {counted(turns, 'turn')}."
        return Log(self._workspace).add(line, request_id=f"{session} {turns}")

    def project(self, repository: RepositoryFacts) -> Project:
        """What a repository's project is called."""
        return self._name(repository, claim=False)

    def claim(self, repository: RepositoryFacts) -> Project:
        """The same, and keep that name for it."""
        return self._name(repository, claim=True)

    def _name(self, repository: RepositoryFacts, *, claim: bool) -> Project:
        self._workspace.tree.scopes.only(TEAM)
        required("".join(repository.names[:1]), "repository's name")
        return Project(name_in(self._workspace, repository, claim=claim))

    def import_(self, memories: Sequence[SentMemory], **options: Unpack[WriteOptions]) -> ImportReport:
        """Turn a coding client's own memories into lessons, for `lesson import`."""
        self._workspace.tree.scopes.only(TEAM)
        for memory in memories:
            required(memory.rule, "rule")
            checked_name(memory.source, "source")
        return import_memories(self._workspace, memories, **options)

    def news(self, known: Sequence[str], budget: int) -> Context:
        """The rules of the lessons whose files are not known yet. `given` has the names of all."""
        workspace = self._workspace
        workspace.tree.scopes.only(TEAM)
        names = {path.rpartition("/")[2] for path in workspace.tree.notes([workspace.layout.folders.lessons])}
        new = names.difference(known)
        return Context(lesson_news(workspace, new, budget) if new and budget > 0 else "", {}, tuple(sorted(names)))

    def fact(
        self, person: str, text: str, source: str, kind: str = "fact", old: str = "", **options: Unpack[WriteOptions]
    ) -> Receipt:
        """Keep an entry of an assistant's own memory. It replaces the newest from that source that holds `old`."""
        self._workspace.tree.check_person(person)
        facts, text, old = Facts(self._workspace, person), text.strip(), old.strip()
        own = [fact for fact in reversed(facts.list().facts) if fact.source == source]
        changed = [fact for fact in own if old and old in fact.text]
        repeated = [fact for fact in own if fact.text == text]
        replaces = next((fact.id for fact in changed + repeated), None)
        return facts.set(text, kind=kind, source=source, replaces=replaces, **options)

    def _draft(self, turn: SentTurn) -> Draft:
        time = self._workspace.clock.read(turn.time)
        if not time or not _ID.fullmatch(turn.id):
            raise InvalidInput("a turn's id or time cannot be read. Send turns with `vaultmem capture --server`.")
        text = Masker().mask(required(turn.text, "turn"))
        content = text if turn.records is None else Extract(text, turn.offset, turn.records)
        project = checked_name(turn.project, "project") if turn.project else None
        return Draft(turn.id, time, project, checked_id(turn.source, "source"), content)
