"""The library's interface. It mirrors the commands, and every door goes through it."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Unpack

from vaultmem.base.clock import Clock
from vaultmem.base.errors import Refused
from vaultmem.base.limits import EmbedBudget
from vaultmem.base.names import checked_id
from vaultmem.base.scopes import EVERY_SCOPE, TEAM, Scopes, site_scope
from vaultmem.vault.wiki import WikiMethods

if TYPE_CHECKING:
    from vaultmem.base.results import Context, IndexReport, NoteLinks, NoteText, Recall, SearchResult
    from vaultmem.clients.capture import Capture, CaptureReport
    from vaultmem.clients.connections import ConnectReport
    from vaultmem.clients.memories import Found
    from vaultmem.clients.sessions import Sessions
    from vaultmem.clients.workplace import Workplaces
    from vaultmem.health.checks import CheckReport
    from vaultmem.health.doctor.run import Checks
    from vaultmem.health.status import Status
    from vaultmem.learning.material import Learnt
    from vaultmem.memory.episodes import Episodes
    from vaultmem.memory.hot import HotCache
    from vaultmem.memory.lessons import Lessons
    from vaultmem.memory.log import Log
    from vaultmem.memory.people.person import Person
    from vaultmem.search.filters import Day, Names, Where
    from vaultmem.sites.handoffs import Handoffs
    from vaultmem.sites.listing import Sites
    from vaultmem.sites.site import Site
    from vaultmem.sync.backlog import Backlog
    from vaultmem.sync.report import SyncReport
    from vaultmem.vault.hook_calls import HookCalls
    from vaultmem.vault.people import People
    from vaultmem.writing.change import Receipt, WriteOptions


class Vault(WikiMethods):
    """An open vault, as one operator sees it. Threads may share it."""

    @property
    def hot(self) -> HotCache:
        from vaultmem.memory.hot import HotCache

        return HotCache(self._workspace())

    @property
    def log(self) -> Log:
        from vaultmem.memory.log import Log

        return Log(self._workspace())

    @property
    def lessons(self) -> Lessons:
        from vaultmem.memory.lessons import Lessons

        return Lessons(self._workspace(TEAM), self._find_memories, self._find_close)

    @property
    def sessions(self) -> Sessions:
        from vaultmem.clients.cursors import Cursors
        from vaultmem.clients.sessions import Sessions

        return Sessions(self._workspace(), Cursors(self.path))

    @property
    def episodes(self) -> Episodes:
        from vaultmem.memory.episodes import Episodes

        return Episodes(self._workspace())

    @property
    def handoffs(self) -> Handoffs:
        from vaultmem.sites.handoffs import Handoffs

        return Handoffs(self._workspace())

    @property
    def sites(self) -> Sites:
        from vaultmem.sites.listing import Sites

        return Sites(self._workspace())

    @property
    def people(self) -> People:
        from vaultmem.vault.people import People

        return People(self._workspace())

    def person(self, person: str) -> Person:
        from vaultmem.memory.people.person import Person

        self.scopes.only(self._scope_of(person))
        return Person(self._workspace(), person)

    def site(self, site: str) -> Site:
        from vaultmem.sites.site import Site

        workspace = self._workspace(site_scope(checked_id(site, "site"))).with_all_handoffs()
        workspace.check_initialised()
        return Site(workspace, site, partial(self._scorer, workspace), self._workspace())

    def index(self, rebuild: bool = False, *, reranker: bool = False) -> IndexReport:
        """Bring keywords and vectors up to date. `rebuild` starts the index anew; the vectors are kept."""
        from vaultmem.vault.indexing import index_vault

        return index_vault(self._runtime, self._workspace(), rebuild=rebuild, reranker=reranker)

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
        today: Day = None,
        rerank: bool = False,
        people: bool = False,
    ) -> SearchResult:
        """Find passages by their words and their meaning. "Quoted words" are a phrase."""
        from vaultmem.search.conditions import parse_conditions
        from vaultmem.search.filters import filtered, without_people

        config, searcher = self._runtime.config(), self._searcher(self.scopes)
        day = Clock(config.vault.timezone).day(today)
        selection = filtered(searcher.everything, config.policy, folder, tag, kind, since, until, day)
        if not people and not self.scopes.names:
            selection = without_people(selection, config.tree.layout, folder, kind)
        selection, slips = searcher.meeting(selection, parse_conditions(where, day))
        result = searcher.search(query, selection, limit, mode, day, config.machine.reranker if rerank else None)
        return replace(result, warnings=(*config.warnings, *slips, *result.warnings))

    def read(self, note: str, lines: str | tuple[int, int] | None = None) -> NoteText:
        """Read a note, a PDF or a DOCX file. `Note#Heading` or `lines` gives a part."""
        return self._reader().read(note, lines)

    def links(self, note: str) -> NoteLinks:
        """What a note links to and what links to it, each with its sentence."""
        return self._reader().links(note)

    def context(self, budget: int | None = None, *, without: Sequence[str] = ()) -> Context:
        """What to read before starting work: the project, lessons, hot topics, open tasks and recent decisions."""
        from vaultmem.health.notices import notices, waiting_memories
        from vaultmem.prompts.context import build_context
        from vaultmem.sync.state import last_pull

        workspace = self._workspace(TEAM)
        warnings = [*workspace.settings_warnings, *notices(self._workspace()), *waiting_memories(workspace)]
        return build_context(workspace, budget, warnings, last_pull(self.path), set(without))

    def recall(
        self,
        query: str | Sequence[str],
        person: str | None = None,
        conversation: str | None = None,
        *,
        budget: int | None = None,
        without: Sequence[str] = (),
        mode: str = "hybrid",
        before: str = "",
        today: Day = None,
    ) -> Recall:
        """What the memory holds on one or several queries. It quotes what is sure, and points to what may apply.

        With `person`: the block for the next reply to them, with their facts and messages.
        """
        from vaultmem.prompts.blocks import RecallRequest
        from vaultmem.prompts.person import person_block
        from vaultmem.prompts.recall import recall_for_team

        workspace = self._workspace(self._scope_of(person))
        scorer = self._scorer(workspace, workspace.clock.day(today))
        budget = workspace.settings.budgets.recall if budget is None else budget
        request = RecallRequest(query, before, budget, mode)
        if person is None:
            return recall_for_team(workspace, scorer, request, set(without))
        return person_block(workspace, scorer, request, person, conversation or None)

    def capture(
        self,
        transcripts: Iterable[str | os.PathLike[str]] = (),
        *,
        all: bool = False,
        dry_run: bool = False,
        summarise: bool = True,
    ) -> CaptureReport:
        """Keep each turn of coding clients' transcripts, or of memsearch's daily files, as an entry.

        With none named: this repository's on this machine, or with `all` those of every connected one.
        Without `summarise`, a chat model's summaries wait for a later call.
        """
        report = self._capture(dry_run=dry_run).chosen(transcripts, all=all)
        return report if dry_run or not summarise else self.summarise(report)

    def reflect(self, task: str) -> Learnt:
        """Put five questions to a task's episodes. The answers become a note and proposed lessons.

        With no chat model, it gives a `prompt` for you to answer.
        """
        from vaultmem.learning.reflect import reflect
        from vaultmem.models.chat import open_chat

        return reflect(self._workspace(TEAM), open_chat(self.machine_settings.chat), task)

    def distill(self, person: str | None = None, done: str | Sequence[str] | None = None) -> Learnt:
        """Turn new episodes and turns into lessons and standards, or a person's new messages into facts.

        With no chat model, it gives a `prompt` for you to answer. Then call it again with the prompt's ids as `done`.
        """
        from vaultmem.learning.distill import TeamWork, distill
        from vaultmem.learning.person_facts import PersonMessages
        from vaultmem.models.chat import open_chat

        workspace = self._workspace(self._scope_of(person))
        subject = TeamWork(workspace) if person is None else PersonMessages(workspace, person)
        ids = [done] if isinstance(done, str) else done or ()
        return distill(workspace, subject, open_chat(workspace.machine.chat), ids, workspace.progress)

    def forget(self, id: str, **options: Unpack[WriteOptions]) -> Receipt:
        """Remove an entry for good: from the files, the index and the vectors, on every clone once it syncs."""
        from vaultmem.memory.forgetting import forget

        return forget(self._workspace(), id, self._runtime.index_and_embeddings()[0].paths_with_entry, **options)

    def sync(self, *, unattended: bool = False, dry_run: bool = False) -> SyncReport:
        """Commit, pull and push, and check that the remote holds the result."""
        from vaultmem.vault.syncing import sync_vault

        workspace = self._runtime.workspace(self._operator, None, EVERY_SCOPE, self._push)
        return sync_vault(workspace, self.scopes, unattended=unattended, dry_run=dry_run)

    def status(self) -> Status:
        """How much of each kind of memory there is, the state of search, and what is not yet synced."""
        from vaultmem.health.status import status

        return status(self._workspace(), *self._runtime.index_and_embeddings())

    def doctor(self, fix: bool = False, *, also: Checks | None = None) -> CheckReport:
        """Prove that the memory works. It changes no note; `fix` first mends what is derived.

        `also` takes a door's own checks: the command adds the watcher's.
        """
        from vaultmem.health.doctor.run import run_checks
        from vaultmem.health.doctor.search import SearchChecks

        if self.scopes.names:
            raise Refused("doctor examines the whole vault. Run it without --scope.")
        workspace = replace(self._workspace(), project=None)
        search = SearchChecks(workspace.tree, *self._runtime.index_and_embeddings(), workspace.progress)
        return run_checks(workspace, search, also or {}, fix=fix)

    def lint(self, paths: Sequence[str] = (), *, strict: bool = False, from_root: bool = False) -> CheckReport:
        """Find broken links, secrets, stale notes, twins, and lessons that overlap or contradict each other."""
        from vaultmem.health.lint.run import lint

        return lint(self._workspace(), self._find_close, paths, strict=strict, from_root=from_root)

    # What follows is for our own doors, and is no part of the public interface.

    def view(
        self,
        operator: str | None = None,
        project: str | None = None,
        scopes: Iterable[str] | None = None,
        embed_budget: EmbedBudget | None = None,
    ) -> Vault:
        """The same open vault as another caller sees it, never with wider scopes.

        What is not given stays as it is. An empty `operator` is the machine's, and an empty `project` is none.
        """
        narrowed = self._resolved(Scopes.parse(scopes))
        for name in narrowed.names:
            self.scopes.only(name)
        return Vault(
            self._runtime,
            self._operator if operator is None else operator,
            self.project if project is None else project,
            Scopes(narrowed.names or self.scopes.names, narrowed.persons or self.scopes.persons),
            embed_budget or self._embed_budget,
        )

    def connect(
        self, client: str, *, user: bool, sync: bool, keep_transcripts: bool, hooks: bool = True
    ) -> ConnectReport:
        """Give a coding client our hooks and MCP server, for the current folder or, with `user`, for all."""
        from vaultmem.clients.connections import Target, connect
        from vaultmem.clients.destination import name_in
        from vaultmem.clients.registry import CLIENTS
        from vaultmem.writing.git_files import shares_people

        self.check_initialised()
        workspace = self._workspace()
        namer = partial(name_in, workspace)
        target = Target(str(self.path), self.operator, self.project, namer, "", shares_people(workspace.tree))
        return connect(target, CLIENTS[client], user=user, sync=sync, keep_transcripts=keep_transcripts, hooks=hooks)

    def workplaces(self) -> Workplaces:
        from vaultmem.clients.destination import workplaces_of

        return workplaces_of(self._workspace())

    def capture_session(self, transcript: str, folder: str) -> CaptureReport:
        """What a hook captures: a session's turns in connected repositories."""
        return self._capture(dry_run=False).of_hook(transcript, folder)

    def summarise(self, report: CaptureReport | None = None) -> CaptureReport:
        """Have the chat model, if there is one, sum up the turns that wait for that. It adds to a capture's report."""
        from vaultmem.clients.capture import CaptureReport
        from vaultmem.models.chat import open_chat

        report = report or CaptureReport(0, 0, (), ())
        if not (chat := open_chat(self.machine_settings.chat)):
            return report
        summarised, warnings = self.sessions.summarise(chat)
        return replace(report, summarised=summarised, warnings=report.warnings + warnings)

    @property
    def hook_calls(self) -> HookCalls:
        from vaultmem.vault.hook_calls import HookCalls

        return HookCalls(self._workspace())

    def lesson_news(self, file_names: Collection[str], budget: int) -> str:
        """The rules of these lessons, for a conversation whose context was given before they came."""
        from vaultmem.prompts.context import lesson_news

        return lesson_news(self._workspace(TEAM), file_names, budget)

    def backlog(self) -> Backlog:
        """What the remote does not have yet, and why the last sync failed if it did."""
        from vaultmem.sync.backlog import backlog

        return backlog(self.path)

    def _capture(self, *, dry_run: bool) -> Capture:
        from vaultmem.clients.capture import Capture
        from vaultmem.clients.cursors import Cursors
        from vaultmem.clients.destination import VaultTurns

        destination = VaultTurns(self._workspace(TEAM), summarise=self.machine_settings.chat.is_set, dry_run=dry_run)
        return Capture(destination, Cursors(self.path), self.workplaces())

    def _find_memories(self, folder: str | os.PathLike[str] | None, include_user: bool) -> Found:
        from vaultmem.clients.memories import memories_to_import

        return memories_to_import(self.workplaces(), folder, include_user)

    def _push(self, paths: list[str]) -> tuple[bool, tuple[str, ...]]:
        from vaultmem.sync.report import covers

        report = self.sync(unattended=True)  # It would take the whole vault along, unseen.
        return report.delivered and not any(covers(report.left_behind, path) for path in paths), report.warnings
