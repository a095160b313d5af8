"""The library's interface. It mirrors the commands, and every door goes through it.

Each method imports its parts when it is called, so that a write or a hook never pays for loading search.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from vaultmem.base import limits
from vaultmem.base.errors import NotFound, Refused
from vaultmem.base.limits import FOR_COMMAND, EmbedBudget, checked_limit
from vaultmem.base.names import checked_id, checked_name, operator_name
from vaultmem.base.places import connections_file, expanded
from vaultmem.base.scopes import EVERY_SCOPE, TEAM, Scopes, person_scope, site_scope
from vaultmem.base.version import __version__

if TYPE_CHECKING:
    from datetime import date

    from vaultmem.answers.site import Site, Sites
    from vaultmem.answers.widgets import ChatBox
    from vaultmem.backups.daily import DailyBackups
    from vaultmem.backups.making import BackupReport
    from vaultmem.base.results import CheckReport, Context, Identity, Neighbours, NoteLinks, NoteText
    from vaultmem.base.search_results import Recall, SearchResult
    from vaultmem.base.settings.schema import MachineSettings, VaultSettings
    from vaultmem.base.wiki_results import Activity, NoteHistory, NoteList
    from vaultmem.clients.told import Told
    from vaultmem.clients.workplace import Workplaces
    from vaultmem.handoffs.staff import Handoffs
    from vaultmem.health.doctor.run import Checks
    from vaultmem.health.status import Status
    from vaultmem.index.update import IndexReport
    from vaultmem.ingest.run import IngestReport
    from vaultmem.ingest.schedules import Schedules
    from vaultmem.learning.material import Learnt
    from vaultmem.memory.episodes import Episodes
    from vaultmem.memory.hot import HotCache
    from vaultmem.memory.intake import CaptureReport, Intake
    from vaultmem.memory.lesson_import import ImportReport
    from vaultmem.memory.lessons import Lessons
    from vaultmem.memory.log import Log
    from vaultmem.memory.people.person import Person
    from vaultmem.notes.reader import Reader
    from vaultmem.prompts.recall import RecallRequest, Repository
    from vaultmem.repository.source import Source
    from vaultmem.search.filters import Day, Names, Where
    from vaultmem.search.scorer import RelevanceScorer
    from vaultmem.search.searcher import Searcher
    from vaultmem.sync.conflicts import Conflicts
    from vaultmem.sync.outgoing import Backlog
    from vaultmem.sync.state import SyncReport
    from vaultmem.vault.hook_texts import HookText
    from vaultmem.vault.people import People
    from vaultmem.vault.preparing import Prepared
    from vaultmem.vault.runtime import IndexUpkeep, Runtime
    from vaultmem.vault.sessions import Sessions
    from vaultmem.vault.tool_texts import ToolTexts
    from vaultmem.writing.change import Receipt, WriteOptions
    from vaultmem.writing.editor import Notes
    from vaultmem.writing.workspace import Workspace


class Vault:
    """An open vault, as one operator sees it. Threads may share it."""

    def __init__(
        self,
        runtime: Runtime,
        operator: str | None,
        project: str | None,
        scopes: Scopes,
        embed_budget: EmbedBudget = FOR_COMMAND,
        is_remote: bool = False,
    ) -> None:
        self._is_remote = is_remote
        self._runtime = runtime
        self._embed_budget = embed_budget
        self._operator = operator
        self.project = checked_name(project, "project") if project else None
        self._scopes = scopes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._runtime.close()

    @property
    def path(self) -> Path:
        return self._runtime.root

    @property
    def scopes(self) -> Scopes:
        return self._resolved(self._scopes)

    @property
    def operator(self) -> str:
        return operator_name(self._operator, self.machine_settings.operator)

    # The parts of the memory.

    @property
    def notes(self) -> Notes:
        from vaultmem.writing.editor import Notes

        return Notes(self._workspace())

    @property
    def conflicts(self) -> Conflicts:
        from vaultmem.sync.conflicts import Conflicts

        return Conflicts(self._workspace())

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

        return Lessons(self._workspace(TEAM), self._import_memories, self._find_close)

    @property
    def sessions(self) -> Sessions:
        from vaultmem.vault.sessions import Sessions

        return Sessions(self._workspace(), has_transcripts=not self._is_remote)

    @property
    def episodes(self) -> Episodes:
        from vaultmem.memory.episodes import Episodes

        return Episodes(self._workspace())

    @property
    def handoffs(self) -> Handoffs:
        from vaultmem.handoffs.staff import Handoffs

        return Handoffs(self._workspace())

    @property
    def sites(self) -> Sites:
        from vaultmem.answers.site import Sites

        return Sites(self._workspace())

    @property
    def schedules(self) -> Schedules:
        from vaultmem.ingest.schedules import Schedules

        return Schedules(self._workspace())

    @property
    def people(self) -> People:
        from vaultmem.vault.people import People

        return People(self._workspace())

    def person(self, person: str) -> Person:
        from vaultmem.memory.people.person import Person

        self.scopes.only(self._scope_of(person))
        return Person(self._workspace(), person)

    def site(self, site: str) -> Site:
        from vaultmem.answers.site import Site

        workspace = self._workspace(site_scope(checked_id(site, "site"))).with_all_handoffs()
        workspace.check_initialised()
        return Site(workspace, site, partial(self._scorer, workspace), self._workspace())

    # Operations on the whole vault.

    def index(self, rebuild: bool = False, *, reranker: bool = False) -> IndexReport:
        """Bring keywords and vectors up to date. `rebuild` starts the index anew; the vectors are kept."""
        from vaultmem.answers.site import site_folders
        from vaultmem.index.update import update
        from vaultmem.models.reader import prepare_reader
        from vaultmem.notes.tree import unmatched_patterns
        from vaultmem.search.reranking import prepare_reranker

        workspace = self._workspace()
        report = update(*self._runtime.index_and_embeddings(), self.scopes, workspace.progress, rebuild=rebuild)
        self._index_repositories()
        unmatched = () if self.is_scoped else unmatched_patterns(workspace.tree, workspace.settings)
        has_site = workspace.layout.initialised and site_folders(workspace)
        of_reader = prepare_reader(workspace.machine.reader, workspace.progress) if has_site else ()
        warnings = (*report.warnings, *of_reader, *(prepare_reranker(workspace) if reranker else ()))
        return replace(report, warnings=(*workspace.settings_warnings, *unmatched, *warnings))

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
        from vaultmem.base.clock import Clock
        from vaultmem.search.filters import filtered, parse_conditions, without_people
        from vaultmem.search.searcher import Also
        from vaultmem.search.threads import with_endings

        config, searcher = self._runtime.config(), self._searcher(self.scopes)
        day = Clock(config.vault.timezone).day(today)
        selection = filtered(searcher.everything, config.policy, folder, tag, kind, since, until, day)
        if not people and not self.is_scoped:
            selection = without_people(selection, config.tree.layout, folder, kind)
        selection, typos = searcher.meeting(selection, parse_conditions(where, day))
        also = None
        if source := self._source():
            other = self._searcher_of(source)
            its_own = filtered(other.everything, source.policy, folder, tag, kind, since, until, day)
            also = Also(other, other.meeting(its_own, parse_conditions(where, day))[0], str(source.top))
        result = searcher.search(query, selection, limit, mode, day, config.machine.reranker if rerank else None, also)
        hits = with_endings(searcher, config.tree.within(self.scopes), result.hits)
        return replace(result, hits=hits, warnings=(*config.warnings, *typos, *result.warnings))

    def read(self, note: str, lines: str | tuple[int, int] | None = None) -> NoteText:
        """Read a note, a PDF or a DOCX file. `Note#Heading` or `lines` gives a part."""
        try:
            return self._reader().read(note, lines)
        except NotFound:
            if not (source := self._source()) or not source.has(note):
                raise
            return source.reader().read(note, lines)

    def links(self, note: str) -> NoteLinks:
        """What a note links to and what links to it, each with its sentence."""
        return self._reader().links(note)

    def list(
        self,
        *,
        kind: Names = None,
        folder: Names = None,
        tag: Names = None,
        where: Where = None,
        since: Day = None,
        until: Day = None,
        about: str | None = None,
        open: bool = False,
        checkboxes: bool = False,
        sort: str = "path",
        columns: Names = None,
        limit: int = 100,
        today: Day = None,
    ) -> NoteList:
        """List notes with their properties, such as the open tasks with owner and due date."""
        from vaultmem.search.filters import as_list, filtered, parse_conditions, without_people
        from vaultmem.wiki.listing import ListRequest, list_notes, selections
        from vaultmem.wiki.subject import find_subject

        workspace, searcher = self._workspace(), self._searcher(self.scopes)
        day = workspace.clock.day(today)
        within = searcher.everything
        if not self.is_scoped:
            within = without_people(within, workspace.layout, folder, kind)
        anywhere = filtered(within, workspace.policy, folder, tag, None, since, until, day)
        asked = filtered(within, workspace.policy, folder, tag, kind, since, until, day)
        request = ListRequest(
            *selections(asked, anywhere, as_list(kind), checkboxes=checkboxes),
            tags=as_list(tag),
            conditions=parse_conditions(where, day),
            limit=checked_limit(limit, limits.ROWS),
            subject=find_subject(workspace, searcher, about),
            only_open=open,
            sort=sort or "path",
            columns=[name.strip() for names in as_list(columns) for name in names.split(",") if name.strip()],
            today=day,
        )
        work = partial(list_notes, scopes=self.scopes, request=request)
        listed = searcher.use(work)
        return searcher.use(work) if listed.warnings and searcher.extract_documents() else listed

    def activity(
        self, since: Day = None, until: Day = None, about: str | None = None, by: str | None = None, limit: int = 100
    ) -> Activity:
        """One timeline of every operator's log, turns, decisions and edits."""
        from vaultmem.wiki.activity import ActivityRequest, activity, span_of
        from vaultmem.wiki.subject import find_subject

        workspace = self._workspace(TEAM)
        searcher = self._searcher(workspace.tree.scopes)
        start, end = span_of(workspace, since, until)
        subject = find_subject(workspace, searcher, about)
        request = ActivityRequest(start, end, subject, by, checked_limit(limit, limits.ROWS))
        return activity(workspace, searcher, request, whole_vault=not self.is_scoped)

    def history(self, note: str) -> NoteHistory:
        """Who wrote and changed a note, when, and whether it still holds."""
        from vaultmem.wiki.history import history

        return history(self._workspace(), self._searcher(self.scopes), note)

    def ingest(
        self,
        sources: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
        *,
        max_pages: int = 1,
        max_bytes: int = 20_000_000,
        rate: float = 4.0,
        **options: Unpack[WriteOptions],
    ) -> IngestReport:
        """Bring files, folders and web pages into the wiki, as sources that notes can cite."""
        from vaultmem.ingest.run import Limits, ingest_sources

        named = [sources] if isinstance(sources, str | os.PathLike) else sources
        return ingest_sources(self._workspace(TEAM), self.scopes, named, Limits(max_pages, max_bytes, rate), options)

    def context(self, budget: int | None = None, *, without: Sequence[str] = ()) -> Context:
        """What to read before starting work: the project, lessons, hot topics, open tasks and recent decisions."""
        from vaultmem.base.failures import HookRecord
        from vaultmem.health.notices import hook_notices

        failures = {event: why for event, (_, why) in HookRecord(self.path).failures().items()}
        return self._context(hook_notices(self._workspace(), failures), budget, without)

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
        from vaultmem.prompts.recall import RecallRequest

        budget = self.settings.budgets.recall if budget is None else budget
        return self._recall(RecallRequest(query, before, budget, mode), without, person, conversation, today)

    def told(self, session: str | None = None, since: Day = None) -> Told:
        """What hooks have given this machine's agents in the last month, and why."""
        from vaultmem.clients.told import told_in

        return told_in([self.path], self._workspace(TEAM).clock, session, since)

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
        from vaultmem.clients.capture import Capture, Destination

        workspace = self._workspace(TEAM)
        workspace.check_initialised()
        destination = Destination(self.path, self.intake, self.project, workspace.progress, dry_run=dry_run)
        report = Capture(destination, self.workplaces()).chosen(transcripts, all=all)
        return report if dry_run or not summarise else self.summarise(report)

    def reflect(self, task: str) -> Learnt:
        """Put five questions to a task's episodes. The answers become a note and proposed lessons.

        With no chat model, it gives a `prompt` for you to answer.
        """
        from vaultmem.learning.reflect import reflect
        from vaultmem.models.chat import open_chat

        return reflect(self._workspace(TEAM), open_chat(self.machine_settings.chat), task)

    def distill(self, person: str | None = None, done: str | Sequence[str] | None = None) -> Learnt:
        """Turn new episodes and turns into proposed lessons, or a person's new messages into facts.

        With no chat model, it gives a `prompt` for you to answer. Then call it again with the prompt's ids as `done`.
        """
        from vaultmem.learning.distill import PersonMessages, TeamWork, distill
        from vaultmem.models.chat import open_chat

        workspace = self._workspace(self._scope_of(person))
        subject = TeamWork(workspace) if person is None else PersonMessages(workspace, person)
        ids = [done] if isinstance(done, str) else done or ()
        return distill(workspace, subject, open_chat(workspace.machine.chat), ids, workspace.progress)

    def learn(self, client: str, session: str | None = None) -> Learnt:
        """`distill` by a coding client of this machine, under a daily cap: one of its sessions, or all that waits."""
        from vaultmem.clients.connections import headless_command
        from vaultmem.learning.own_client import learn

        return learn(self._workspace(TEAM), headless_command(client), session and f"{client}:{session}")

    def forget(self, id: str, **options: Unpack[WriteOptions]) -> Receipt:
        """Remove an entry for good: from the files, the index and the vectors, on every clone once it syncs."""
        from vaultmem.memory.forgetting import forget

        return forget(self._workspace(), id, self._runtime.index_and_embeddings()[0].paths_with_entry, **options)

    def retract(self, id: str, why: str = "", **options: Unpack[WriteOptions]) -> Receipt:
        """Take anyone's wrong turn, thread or finished hot topic out of every prompt. Its text stays in the vault."""
        from vaultmem.memory.retracting import retract

        return retract(self._workspace(TEAM), id, why, **options)

    def sync(self, *, unattended: bool = False, dry_run: bool = False) -> SyncReport:
        """Commit, pull and push, and check that the remote holds the result."""
        from vaultmem.vault.syncing import sync_vault

        workspace = self._runtime.workspace(self._operator, None, EVERY_SCOPE, self._push)
        return sync_vault(workspace, self.scopes, unattended=unattended, dry_run=dry_run)

    def backup(self, file: str | os.PathLike[str]) -> BackupReport:
        """Write the vault, with its people, hand-offs, tokens and webhooks, to one file that only you can read."""
        from vaultmem.backups.making import make_backup

        return make_backup(self._workspace(), expanded(file))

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

        if self.is_scoped:
            raise Refused("doctor examines the whole vault.", "Run it without --scope.")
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
        *,
        is_remote: bool = False,
    ) -> Vault:
        """The same open vault as another caller sees it, never with wider scopes.

        What is not given stays as it is. An empty `operator` is the machine's, and an empty `project` is none.
        A remote caller is shown none of this machine's transcripts.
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
            is_remote or self._is_remote,
        )

    @property
    def settings(self) -> VaultSettings:
        return self._runtime.config().vault

    @property
    def machine_settings(self) -> MachineSettings:
        return self._runtime.config().machine

    @property
    def upkeep(self) -> IndexUpkeep:
        from vaultmem.vault.runtime import IndexUpkeep

        return IndexUpkeep(self._runtime)

    def waiting_handoffs(self) -> int:
        """Those in which the customer has had the last word."""
        return sum(len(row.handoffs) for row in self.handoffs.waiting().waiting if row.since)

    def chat_box(self, id: str) -> ChatBox | None:
        """The one that has this id in its tag, if it is on."""
        from vaultmem.answers.widgets import Widgets

        return Widgets(self.path).with_id(id)

    def check_initialised(self) -> None:
        """Raises Refused for a plain folder of notes."""
        self._workspace().check_initialised()

    @property
    def is_scoped(self) -> bool:
        """Whether the caller is confined, as a tool or a token always is."""
        return bool(self._scopes.names)

    def shares_people(self) -> bool:
        """Whether git carries people and hand-offs. Raises Refused for a plain folder of notes."""
        from vaultmem.writing.git_files import shares_people

        self.check_initialised()
        return shares_people(self._workspace().tree)

    def workplaces(self) -> Workplaces:
        from vaultmem.clients.workplace import Workplaces

        return Workplaces(self.path, self.intake)

    def summarise(self, report: CaptureReport | None = None) -> CaptureReport:
        """Have the chat model, if there is one, sum up the turns that wait for that. It adds to a capture's report."""
        from vaultmem.memory.intake import CaptureReport
        from vaultmem.models.chat import open_chat

        report = report or CaptureReport(0, 0, (), ())
        if not (chat := open_chat(self.machine_settings.chat)):
            return report
        summarised, warnings = self.sessions.summarise(chat)
        return replace(report, summarised=summarised, warnings=report.warnings + warnings)

    def prepare(self) -> Prepared:
        """What `connect` does for the first prompt. Unlike `index`, it ends soon however large the vault is."""
        from vaultmem.vault.preparing import prepare

        return prepare(*self._runtime.index_and_embeddings(), self._source(), self._runtime.progress)

    def whoami(self) -> Identity:
        """Who the caller is to the vault, and what they may do."""
        from vaultmem.base.results import Identity

        others = (name for name in self._scopes.names if not name.startswith("person:"))
        scopes = (*others, *(f"person:{person}" for person in self._scopes.persons))
        return Identity(self.operator, scopes, read_only=False, version=__version__)

    @property
    def intake(self) -> Intake:
        from vaultmem.memory.intake import Intake

        return Intake(self._workspace())

    def hook_start(
        self, without: Sequence[str], limit: int, failures: Mapping[str, str], memories: Sequence[str]
    ) -> HookText:
        """A conversation's opening context, in at most `limit` bytes.

        `failures` says why the caller's hooks last failed. `memories` are the sources of its client's own notes.
        """
        from vaultmem.health.notices import hook_notices, memory_notices
        from vaultmem.vault.hook_texts import opening_text

        workspace = self._workspace(TEAM)
        notices = [*hook_notices(workspace, failures), *memory_notices(workspace, memories)]
        return opening_text(workspace, partial(self._context, notices, without=without), limit)

    def hook_prompt(
        self,
        prompt: str,
        limit: int,
        earlier: Mapping[str, Any] | None = None,
        without: Sequence[str] = (),
        standing: Sequence[str] = (),
        person: str | None = None,
    ) -> HookText:
        """What goes with a prompt: the time, what has changed since `standing`, and what recall finds.

        `earlier` is the conversation so far. With `person` it is their block. If the model is slow, keywords answer.
        """
        from vaultmem.prompts.news import news_since
        from vaultmem.vault.hook_texts import person_text, prompt_request, prompt_text

        request = prompt_request(self._workspace(), prompt, earlier)
        recall = partial(self._recall, embed_budget=limits.FOR_HOOK)
        with self._runtime.hurried():
            if person:
                return person_text(self._workspace(), request, partial(recall, person=person))
            workspace = self._workspace(TEAM)
            news = news_since(workspace, self._searcher(workspace.tree.scopes), standing, without)
            return prompt_text(workspace, request, recall, news, limit, without)

    @property
    def tool_texts(self) -> ToolTexts:
        from vaultmem.vault.tool_texts import ToolTexts

        workspace = self._workspace(TEAM)
        return ToolTexts(workspace, partial(self._searcher, workspace.tree.scopes, limits.FOR_HOOK), self._source)

    def backlog(self) -> Backlog:
        """What the remote does not have yet, and why the last sync failed if it did."""
        from vaultmem.sync.outgoing import backlog

        return backlog(self.path)

    def undelivered_events(self) -> int:
        from vaultmem.handoffs.webhooks import undelivered_events

        return undelivered_events(self._workspace())

    @property
    def daily_backups(self) -> DailyBackups:
        from vaultmem.backups.daily import DailyBackups

        return DailyBackups(self._workspace())

    def _recall(
        self,
        request: RecallRequest,
        without: Sequence[str] = (),
        person: str | None = None,
        conversation: str | None = None,
        today: Day = None,
        embed_budget: EmbedBudget | None = None,
    ) -> Recall:
        from vaultmem.prompts.person import person_block
        from vaultmem.prompts.recall import recall_for_team

        workspace = self._workspace(self._scope_of(person))
        scorer = self._scorer(workspace, workspace.clock.day(today), embed_budget)
        if person is None:
            return recall_for_team(
                workspace, scorer, request, set(without), self._repository(workspace, today, embed_budget)
            )
        return person_block(workspace, scorer, request, person, conversation or None)

    def _context(self, of_caller: Iterable[str], budget: int | None, without: Sequence[str]) -> Context:
        """`of_caller` are notices about the caller's machine."""
        from vaultmem.health.notices import notices
        from vaultmem.prompts.context import build_context
        from vaultmem.sync.state import last_pull

        workspace = self._workspace(TEAM)
        warnings = [*workspace.settings_warnings, *of_caller, *notices(self._workspace())]
        return build_context(workspace, budget, warnings, last_pull(self.path), set(without), self._source())

    def _source(self) -> Source | None:
        """The project's repository, if it is connected on the caller's own machine."""
        if self._is_remote or not self.project or not self.scopes.allows(TEAM) or not connections_file().exists():
            return None
        return self._runtime.repositories().of_project(self._workspace().project_keys)

    def _searcher_of(self, source: Source, embed_budget: EmbedBudget | None = None) -> Searcher:
        from vaultmem.vault.repositories import searcher_of

        _, embeddings = self._runtime.index_and_embeddings()
        return searcher_of(source, embeddings, embed_budget or self._embed_budget, self._runtime.progress)

    def _repository(self, workspace: Workspace, today: Day, embed_budget: EmbedBudget | None) -> Repository | None:
        from vaultmem.prompts.recall import Repository
        from vaultmem.search.scorer import RelevanceScorer

        if not (source := self._source()):
            return None
        seconds, day = (
            limits.REPOSITORY_SECONDS if embed_budget == limits.FOR_HOOK else None,
            workspace.clock.day(today),
        )
        return Repository(
            str(source.top),
            lambda: RelevanceScorer(self._searcher_of(source, embed_budget), day, with_rejected=True),
            seconds,
        )

    def _index_repositories(self) -> None:
        from vaultmem.vault.repositories import tend

        _, embeddings = self._runtime.index_and_embeddings()
        for source in self._runtime.repositories().all() if self.scopes.allows(TEAM) else ():
            while tend(source, embeddings, sys.maxsize, self._runtime.progress):
                pass

    def _import_memories(
        self, folder: str | os.PathLike[str] | None, include_user: bool, options: WriteOptions
    ) -> ImportReport:
        from vaultmem.clients.memories import import_memories

        return import_memories(self.workplaces(), self.intake, folder, include_user, options)

    def _push(self, paths: Sequence[str]) -> tuple[bool, tuple[str, ...]]:
        from vaultmem.sync.state import covers

        report = self.sync(unattended=True)  # It would take the whole vault along, unseen.
        return report.delivered and not any(covers(report.left_behind, path) for path in paths), report.warnings

    def _resolved(self, scopes: Scopes) -> Scopes:
        if not scopes.persons:
            return scopes
        tree = self._runtime.config().tree
        return scopes.with_folders(lambda person: (*tree.possible_folders_of(person), tree.person_folder(person)))

    def _workspace(self, scope: str | None = None) -> Workspace:
        """Confined to the vault's scopes, or to one of them."""
        scopes = self.scopes.only(scope) if scope else self.scopes
        return self._runtime.workspace(self._operator, self.project, scopes, self._push)

    def _scope_of(self, person: str | None) -> str:
        if person is None:
            return TEAM
        self.check_initialised()
        return person_scope(self._runtime.config().tree.person_folder(checked_id(person, "person")))

    def _searcher(self, scopes: Scopes, embed_budget: EmbedBudget | None = None) -> Searcher:
        from vaultmem.search.searcher import Searcher

        budget = embed_budget or self._embed_budget
        return Searcher(*self._runtime.index_and_embeddings(), scopes, budget, self._runtime.progress)

    def _scorer(
        self, workspace: Workspace, today: date | None = None, embed_budget: EmbedBudget | None = None
    ) -> RelevanceScorer:
        from vaultmem.search.scorer import RelevanceScorer

        return RelevanceScorer(self._searcher(workspace.tree.scopes, embed_budget), today)

    def _reader(self) -> Reader:
        from vaultmem.notes.reader import Reader

        tree = self._runtime.config().tree.within(self.scopes)
        if not self.is_scoped:
            return Reader(tree)
        from vaultmem.writing.secrets import masked_note

        return Reader(tree, lambda note: masked_note(note, tree.layout))  # For a tool or a token.

    def _find_close(self, name: str, texts: Sequence[str], asked: Sequence[int], least: float) -> Neighbours:
        from vaultmem.base.results import Neighbours

        if len(texts) < 2 or not asked:
            return Neighbours([], [])  # Without loading search.
        from vaultmem.search.closeness import CloseTexts

        _, embeddings = self._runtime.index_and_embeddings()
        return CloseTexts(embeddings, self._embed_budget.passages, self._runtime.progress).find(
            name, texts, asked, least
        )
