"""The library's interface. It mirrors the commands, and every door goes through it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

from vaultmem.base.errors import Refused, VaultError
from vaultmem.base.operators import checked_id, checked_name, operator_name
from vaultmem.base.patience import COMMAND, Patience
from vaultmem.base.scopes import TEAM, Scopes, person_scope, site_scope
from vaultmem.vault.parts import Store

if TYPE_CHECKING:
    from vaultmem.base.results import IndexReport, NoteLinks, NoteText, SearchResult
    from vaultmem.health.checks import CheckReport
    from vaultmem.health.doctor.rounds import Checks
    from vaultmem.health.status import Status
    from vaultmem.memory.context import Context
    from vaultmem.memory.desk import Desk
    from vaultmem.memory.episodes import Episodes
    from vaultmem.memory.hot import HotCache
    from vaultmem.memory.learning.material import Learnt
    from vaultmem.memory.lessons import Lessons
    from vaultmem.memory.log import Log
    from vaultmem.memory.people.person import Person
    from vaultmem.memory.recall import Recall
    from vaultmem.memory.sessions.capture import CaptureReport
    from vaultmem.memory.sessions.originals import Sessions
    from vaultmem.memory.sites.handoffs import Handoffs
    from vaultmem.memory.sites.site import Site
    from vaultmem.notes.reader import Reader
    from vaultmem.notes.writing.change import Receipt, WriteOptions
    from vaultmem.notes.writing.editor import Notes
    from vaultmem.search.filters import Day, Names, Where
    from vaultmem.sync.syncer import SyncReport


class Vault:
    """An open vault, as one operator sees it. Threads may share it."""

    def __init__(
        self, store: Store, operator: str | None, project: str | None, scopes: Scopes, patience: Patience = COMMAND
    ) -> None:
        self.store = store
        """For the doors. It is no part of the public interface."""
        self._patience = patience
        self._operator = operator
        self.project = checked_name(project, "project") if project else None
        self.scopes = scopes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.store.close()

    def view(
        self,
        operator: str | None = None,
        project: str | None = None,
        scopes: Iterable[str] | None = None,
        patience: Patience | None = None,
    ) -> Vault:
        """For doors that serve many callers: the same open vault as another sees it, never with wider scopes."""
        narrowed = Scopes.parse(scopes)
        for name in narrowed.names:
            self.scopes.only(name)
        return Vault(
            self.store, operator, project, narrowed if narrowed.names else self.scopes, patience or self._patience
        )

    @property
    def path(self) -> Path:
        return self.store.root

    @property
    def operator(self) -> str:
        return operator_name(self._operator, self.store.parts.machine.operator)

    @property
    def notes(self) -> Notes:
        from vaultmem.notes.writing.editor import Notes

        desk = self.desk()
        return Notes(desk.tree, desk.writer, self.project)

    @property
    def hot(self) -> HotCache:
        from vaultmem.memory.hot import HotCache

        return HotCache(self.desk())

    @property
    def log(self) -> Log:
        from vaultmem.memory.log import Log

        return Log(self.desk())

    @property
    def lessons(self) -> Lessons:
        from vaultmem.memory.lessons import Lessons

        return Lessons(self.desk(self.scopes.only(TEAM)))

    @property
    def sessions(self) -> Sessions:
        from vaultmem.memory.sessions.originals import Sessions

        return Sessions(self.desk(), self.store.parts.cursors)

    @property
    def episodes(self) -> Episodes:
        from vaultmem.memory.episodes import Episodes

        return Episodes(self.desk())

    def person(self, person: str) -> Person:
        from vaultmem.memory.people.person import Person

        self._scope_of(person)
        return Person(self.desk(), person)

    def site(self, site: str) -> Site:
        from vaultmem.memory.sites.site import Site, SiteParts

        parts, scopes = self.store.parts, self.scopes.only(site_scope(checked_id(site, "site")))
        desk, judge = self.desk(scopes), partial(parts.judge, scopes, self._patience)
        desk.check_initialised()
        return Site(
            desk,
            site,
            SiteParts(judge, parts.chat, parts.machine.handoffs.webhook, parts.forgotten_of, self.store.progress),
        )

    @property
    def handoffs(self) -> Handoffs:
        from vaultmem.memory.sites.handoffs import Handoffs

        return Handoffs(self.desk())

    def index(self, rebuild: bool = False) -> IndexReport:
        """Bring keywords and vectors up to date. `rebuild` starts the index anew; the vectors are kept."""
        from vaultmem.index.update import update

        parts = self.store.parts
        report = update(parts.engine.index, parts.engine.embeddings, self.scopes, self.store.progress, rebuild=rebuild)
        return replace(report, warnings=parts.warnings + report.warnings)

    def search(
        self,
        query: str,
        limit: int = 10,
        mode: str = "hybrid",
        *,
        folder: Names = None,
        tag: Names = None,
        kind: Names = None,
        where: Where = None,
        since: Day = None,
        until: Day = None,
    ) -> SearchResult:
        """Find passages by their words and their meaning. "Quoted words" are a phrase."""
        from vaultmem.search.filters import filtered

        parts = self.store.parts
        searcher = parts.searcher(self.scopes, self._patience)
        result = searcher.search(
            query, filtered(searcher.everything, folder, tag, kind, where, since, until), limit, mode
        )
        return replace(result, warnings=parts.warnings + result.warnings)

    def read(self, note: str, lines: str | tuple[int, int] | None = None) -> NoteText:
        """Read a note by its path, name or wikilink. `Note#Heading`, or `lines` such as 10-20, gives a part."""
        return self._reader().read(note, lines)

    def links(self, note: str) -> NoteLinks:
        """List what a note links to, what links to it, and its broken links."""
        return self._reader().links(note)

    def context(self, budget: int | None = None) -> Context:
        """What to read before starting work: hot topics, lessons, open tasks, recent decisions and log lines."""
        from vaultmem.health.notices import notices
        from vaultmem.memory.context import build_context
        from vaultmem.sync.state import last_pull

        desk = self.desk(self.scopes.only(TEAM))
        said = [*self.store.parts.warnings, *notices(self.desk())]
        return build_context(desk, budget, said, last_pull(self.path))

    def recall(
        self,
        query: str | Sequence[str],
        person: str | None = None,
        conversation: str | None = None,
        *,
        budget: int | None = None,
        without: Sequence[str] = (),
        mode: str = "hybrid",
    ) -> Recall:
        """What the memory holds that bears on one or several queries: lessons, notes, logs and past turns, with dates.

        It gives nothing when nothing is relevant. With `person`, it gives the block for the next reply to them instead:
        standing rules, the time, their facts and their messages, and nothing else.
        """
        from vaultmem.memory.people.briefing import brief, standing_rules
        from vaultmem.memory.recall import recall_for_team

        parts, scopes = self.store.parts, self._scope_of(person)
        budget = parts.settings.budgets.recall if budget is None else budget
        if person is not None:
            rules = standing_rules(parts.tree, self.operator)
            return brief(
                self.desk(scopes),
                parts.judge(scopes, self._patience),
                person,
                rules,
                query,
                conversation or None,
                budget,
                mode,
            )
        return recall_for_team(
            self.desk(scopes), parts.judge(scopes, self._patience), query, budget, set(without), mode
        )

    def capture(
        self,
        transcripts: Iterable[str | os.PathLike[str]] = (),
        *,
        all: bool = False,
        dry_run: bool = False,
        summarise: bool = True,
    ) -> CaptureReport:
        """Keep each turn of Claude Code transcripts, or of memsearch's daily files, as an entry.

        With none named: this project's on this machine, or with `all` every project's.
        Without `summarise`, a chat model's summaries wait for a later call.
        """
        from vaultmem.memory.projects import project_of
        from vaultmem.memory.sessions.capture import Capture, all_transcripts, named_files

        parts, chat = self.store.parts, self.store.parts.chat
        named = named_files([transcripts] if isinstance(transcripts, str | os.PathLike) else transcripts)
        only = None if transcripts and not all else self.project or (None if all else project_of(os.getcwd()))
        capture = Capture(
            self.desk(self.scopes.only(TEAM)),
            parts.cursors,
            only=only,
            summarise=bool(chat),
            dry_run=dry_run,
        )
        report = capture.run(named + (all_transcripts() if all or not transcripts else []), self.store.progress)
        if not chat or dry_run or not summarise:
            return report
        summarised, warnings = self.sessions.summarise(chat, self.store.progress)
        return replace(report, summarised=summarised, warnings=report.warnings + warnings)

    def reflect(self, task: str) -> Learnt:
        """Put five questions to a task's episodes. The answers become a note and proposed lessons.

        With no chat model, it gives a `prompt` for you to answer.
        """
        from vaultmem.memory.learning.reflect import reflect

        return reflect(self.desk(self.scopes.only(TEAM)), self.store.parts.chat, task)

    def distill(self, person: str | None = None, done: str | Sequence[str] | None = None) -> Learnt:
        """Turn new episodes and turns into lessons and standards, or a person's new messages into facts.

        With no chat model, it gives a `prompt` for you to answer. Then call it again with the prompt's ids as `done`.
        """
        from vaultmem.memory.learning.distill import TeamWork, distill
        from vaultmem.memory.learning.person_facts import PersonMessages

        desk = self.desk(self._scope_of(person))
        subject = TeamWork(desk) if person is None else PersonMessages(desk, person)
        return distill(
            desk, subject, self.store.parts.chat, [done] if isinstance(done, str) else done or (), self.store.progress
        )

    def forget(self, id: str, **options: Unpack[WriteOptions]) -> Receipt:
        """Remove an entry for good: from the files, the index and the vectors, on every clone once it syncs."""
        from vaultmem.memory.forgetting import forget

        return forget(self.desk(), id, **options)

    def sync(self) -> SyncReport:
        """Commit, pull and push, and check that the remote holds the result."""
        if not self.scopes.names:
            return self.store.parts.sync(self.operator)
        # Git's messages name files of any scope.
        cure = "The vault's owner can run `vaultmem sync` to see why."
        try:
            report = self.store.parts.sync(self.operator)
        except VaultError as error:
            raise type(error)(f"the sync failed, and nothing was lost. {cure}") from None
        said = () if report.synced else (f"the remote was not reached. {cure}",)
        tree = self.store.parts.tree.within(self.scopes)
        return replace(report, conflicts=tuple(filter(tree.holds, report.conflicts)), warnings=said)

    def status(self) -> Status:
        """How much of each kind of memory there is, the state of search, and what is not yet synced."""
        from vaultmem.health.status import status

        engine = self.store.parts.engine
        return status(self.desk(), engine.index, engine.embeddings)

    def doctor(self, fix: bool = False, *, also: Checks | None = None) -> CheckReport:
        """Prove that the memory works. It changes no note; `fix` first mends what is derived.

        `also` takes a door's own checks: the command adds those of hooks and the watcher.
        """
        from vaultmem.health.doctor.rounds import examine

        if self.scopes.names:
            raise Refused("doctor examines the whole vault. Run it without --scope.")
        return examine(self.store.parts.patient(self.view(self._operator).desk()), also or {}, fix=fix)

    def lint(self, paths: Sequence[str] = ()) -> CheckReport:
        """Find what is unsound in the notes, or in these ones: links, frontmatter, secrets, lessons and names."""
        from vaultmem.health.lint import lint

        return lint(self.desk(), paths)

    def _scope_of(self, person: str | None) -> Scopes:
        if person is None:
            return self.scopes.only(TEAM)
        self.desk().check_initialised()
        return self.scopes.only(person_scope(checked_id(person, "person")))

    def desk(self, scopes: Scopes | None = None) -> Desk:
        """For the doors. It is no part of the public interface."""
        return self.store.parts.desk(self.operator, self.project, scopes or self.scopes, self._push)

    def _push(self) -> tuple[bool, tuple[str, ...]]:
        report = self.sync()
        return report.synced, report.warnings

    def _reader(self) -> Reader:
        from vaultmem.notes.reader import Reader

        return Reader(self.store.parts.tree.within(self.scopes))
