"""A business's site as the library offers it, and the list of a vault's sites."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack
from urllib.parse import urlsplit

from vaultmem.answers.answering import Answer, Answerer, Message
from vaultmem.answers.pausing import Conversation, conversation_of, end_overdue_pauses
from vaultmem.answers.replying import Reply, take_turn
from vaultmem.answers.widgets import Widget, Widgets
from vaultmem.base import limits
from vaultmem.base.errors import InvalidInput, NotFound
from vaultmem.base.layout import below
from vaultmem.base.limits import required
from vaultmem.base.names import file_name
from vaultmem.base.places import webhooks_folder
from vaultmem.base.scopes import staff_scope
from vaultmem.base.wording import listed
from vaultmem.handoffs.webhooks import Webhook, delete_webhook, load_webhook, save_webhook
from vaultmem.handoffs.writer import HandoffWriter
from vaultmem.ingest.pages import is_url
from vaultmem.ingest.schedules import Schedules
from vaultmem.ingest.site_pages import held_removals, ingested_notes, last_ingested
from vaultmem.models.reader import prepare_reader
from vaultmem.notes.tree import listing_once
from vaultmem.search.scorer import RelevanceScorer
from vaultmem.writing.change import Receipt, WriteOptions
from vaultmem.writing.workspace import Workspace

if TYPE_CHECKING:
    from vaultmem.ingest.run import IngestReport


class Site:
    """One business's pages, and the questions that its customers ask of them."""

    def __init__(
        self, workspace: Workspace, name: str, open_scorer: Callable[[], RelevanceScorer], of_caller: Workspace
    ) -> None:
        """`workspace` is confined to the site. `of_caller` has all of the caller's scopes, to reach the asker's."""
        self._workspace = workspace
        self._name = name
        self._open_scorer = open_scorer
        self._of_caller = of_caller

    def ingest(
        self,
        sources: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
        *,
        max_pages: int = 500,
        max_bytes: int = 20_000_000,
        rate: float = 4.0,
        force: bool = False,
        **options: Unpack[WriteOptions],
    ) -> IngestReport:
        """Turn files, folders, URLs and sitemaps into this site's pages.

        `max_pages` counts for each URL, `max_bytes` for each file or page, and `rate` is in requests a second.
        `force` removes the notes of pages that are gone even if they are a large share.
        """
        from vaultmem.ingest.run import Limits, ingest

        self._check_is_staff()
        listed = [sources] if isinstance(sources, str | os.PathLike) else sources
        report = ingest(self._workspace, self._name, listed, Limits(max_pages, max_bytes, rate), options, force=force)
        of_reader = prepare_reader(self._workspace.machine.reader, self._workspace.progress)
        return replace(report, warnings=report.warnings + of_reader)

    def remove(self, **options: Unpack[WriteOptions]) -> Receipt:
        """Remove a site's ingested pages. Notes that were written by hand stay, and so do its hand-offs."""
        self._check_is_staff()
        receipt = _remove_site(self._workspace, self._name, options)
        Schedules(self._of_caller).set(self._name, off=True)
        is_gone = not (self._workspace.tree.root / self._folder).is_dir()
        if receipt.changed and is_gone:  # A later site of this name may be another business's.
            delete_webhook(self._webhook_folder)
            Widgets(self._workspace.tree.root).remove(self._name)
        return receipt

    def webhook(self, url: str | None = None, *, off: bool = False) -> Webhook:
        """Show, set or remove the address that this machine posts the site's events to, with the secret that signs."""
        self._check_is_staff()
        self._check_exists()
        folder = self._webhook_folder
        if url is not None and off:
            raise InvalidInput("give an address or --off, not both.")
        if url is not None:
            return save_webhook(folder, self._name, url)
        if off:
            delete_webhook(folder)
        return load_webhook(folder) or Webhook(self._name, None, None)

    @listing_once()  # The index and the writer both go through the hand-offs.
    def ask(
        self,
        question: str,
        person: str | None = None,
        conversation: str | None = None,
        *,
        before: str | Sequence[str] = (),
        **options: Unpack[WriteOptions],
    ) -> Answer:
        """Answer a customer from a site's own pages, with citations. What they do not answer is handed to a person."""
        if person and self._of_caller.tree.scopes.persons:  # Or they could put a question in another's name.
            self._of_caller.tree.check_person(person)
        self._check(question)
        earlier = [before] if isinstance(before, str) else before or ()
        answerer, history = self._answerer(), [("user", text) for text in earlier]
        message = Message(question, history, person or None, conversation or None, answerer.instructions.language)
        answer, rest = answerer.answer(message)
        if not rest:
            return answer
        path, warnings = HandoffWriter(self._workspace, self._name).hand_off(rest, person, conversation, options)
        return replace(answer, handoff=path, warnings=answer.warnings + warnings)

    def reply(self, text: str, person: str, conversation: str, **options: Unpack[WriteOptions]) -> Reply:
        """A whole turn with a customer: keep their message, answer it in the light of the last ones, keep the answer.

        Send them `text`, unless it is null. Once they ask for a human, it is `paused` until staff release it.
        """
        self._of_caller.tree.check_person(person)
        self._check(required(text, "message"))
        answerer = self._answerer()
        message = Message(text, (), person, required(conversation, "conversation"), answerer.instructions.language)
        return take_turn(self._workspace, self._of_caller, self._name, answerer, message, options)

    def conversation(self, person: str, conversation: str) -> Conversation:
        """A customer's conversation with a site as it stands, with staff's answers, and whether staff have it."""
        self._of_caller.tree.check_person(person)
        self._check_exists()
        id = required(conversation, "conversation")
        return conversation_of(self._workspace, self._of_caller, self._name, person, id)

    def widget(self, origins: Sequence[str] = (), *, url: str | None = None, off: bool = False) -> Widget:
        """Show, set or remove the origins whose pages may hold this site's chat box, and give the tag to paste.

        `url` is the server's address as visitors reach it.
        """
        self._check_is_staff()
        self._check_exists()
        if off and (origins or url):
            raise InvalidInput("give an address or --off, not both.")
        widgets = Widgets(self._workspace.tree.root)
        if off:
            widgets.remove(self._name)
        elif origins or url:
            widgets.set(self._name, [origins] if isinstance(origins, str) else origins, url)
        return widgets.described(self._name, self._workspace.machine.server.hosts)

    def _answerer(self) -> Answerer:
        return Answerer(self._workspace, self._of_caller, self._folder, self._open_scorer())

    @property
    def _folder(self) -> str:
        return f"{self._workspace.layout.folders.sites}/{file_name(self._name)}"

    @property
    def _webhook_folder(self) -> Path:
        return webhooks_folder(self._workspace.tree.root) / file_name(self._name)

    def _check(self, question: str) -> None:
        if len(question) > limits.QUERY_CHARS:
            raise InvalidInput(f"the question is longer than {limits.QUERY_CHARS:,} characters.", "Shorten it.")
        self._check_exists()

    def _check_is_staff(self) -> None:
        self._of_caller.tree.scopes.only(staff_scope(self._name))

    def _check_exists(self) -> None:
        if not (self._workspace.tree.root / self._folder).is_dir():
            raise NotFound(f"there is no site {self._name!r}.", "Bring its pages in with `vaultmem site ingest`.")


@dataclass(frozen=True)
class SiteSummary:
    """One site, as `site list` shows it."""

    site: str
    path: str
    pages: int
    """Its notes, ingested or written by hand."""
    sources: tuple[str, ...]
    """The hosts, folders and files that its notes came from."""
    ingested: str | None
    """The day of its last ingest."""
    held: int
    """Notes that stay only because an ingest would have removed too many at once."""


@dataclass(frozen=True)
class SiteList:
    sites: tuple[SiteSummary, ...]


class Sites:
    """The sites within the caller's scopes."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def list(self) -> SiteList:
        """The sites, each with its number of pages, its sources and the day of its last ingest."""
        self._workspace.check_initialised()
        return SiteList(tuple(self._summary(folder) for folder in site_folders(self._workspace)))

    def end_overdue_pauses(self) -> Sequence[str]:
        """For a watcher's timer. Gives the warnings."""
        return end_overdue_pauses(self._workspace)

    def _summary(self, folder: str) -> SiteSummary:
        workspace = self._workspace
        notes = [ingested.note for ingested in ingested_notes(workspace, folder)]
        name = folder.rpartition("/")[2]
        spellings = (note.value("site") for note in notes if note.value("site"))
        day = last_ingested(workspace, folder)
        return SiteSummary(
            site=next((spelling for spelling in spellings if file_name(spelling) == name), name),
            path=folder,
            pages=len(workspace.tree.notes([folder])),
            sources=tuple(sorted({_top_of(note.value("source")) for note in notes} - {""})),
            ingested=day.isoformat() if day else None,
            held=held_removals(workspace, folder),
        )


def site_folders(workspace: Workspace) -> list[str]:
    """The folder of each site that the caller may see."""
    top = workspace.layout.folders.sites
    places = (below(path, top) for path in workspace.tree.files([top]))
    return sorted({f"{top}/{parts[0]}" for parts in places if len(parts) > 1})


def _remove_site(workspace: Workspace, site: str, options: WriteOptions) -> Receipt:
    """Remove the pages that an ingest brings back, and its stamps."""
    tree, folder = workspace.tree, f"{workspace.layout.folders.sites}/{file_name(site)}"
    with workspace.change("site remove", **options) as change:
        if not change.is_retry(work=f"site remove {folder}"):
            if not (tree.root / folder).is_dir():
                raise NotFound(f"there is no site {site!r}.", "See `vaultmem site list`.")
            pages = [ingested.note.path for ingested in ingested_notes(workspace, folder)]
            change.keep(*pages)
            for path in [*pages, *(path for path in tree.files([folder]) if path.endswith(".stamp"))]:
                change.read(path)
                change.delete(path)
            if by_hand := tree.files([folder]):
                change.warnings.append(f"what was added by hand stays: {listed(by_hand)}.")
    return change.receipt(folder)


def _top_of(source: str) -> str:
    """The host, the folder or the file that a note's `source` lies in."""
    with suppress(ValueError):
        if is_url(source):
            url = urlsplit(source)
            return f"{url.scheme}://{url.netloc}"
    return source.partition("/")[0]
