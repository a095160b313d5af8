"""What staff look at: who waits, one conversation, and what the pages fail to answer."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from vaultmem.base.layout import is_conflict_copy
from vaultmem.entries.entry import Entry
from vaultmem.entries.handoff import ANSWERED_BY, STAFF, USER, HandoffNote, handoff_notes, role_of
from vaultmem.entries.store import ServedEntries
from vaultmem.handoffs.published import outdating_pages
from vaultmem.memory.handoff_summaries import conversation_key, summaries
from vaultmem.memory.people.messages import latest_messages
from vaultmem.notes.reader import Reader
from vaultmem.notes.similarity import subject_words, wording_of
from vaultmem.writing.secrets import as_served
from vaultmem.writing.workspace import Workspace

SHOWN_MESSAGES = 200
"""The last ones of a conversation."""
_MOST_PAGES = 5
_PAGE_CHARS = 1500
_LIKE_SHARE = 0.5  # Of the subject words of two questions together, which both must have.


@dataclass(frozen=True)
class Page:
    title: str
    path: str
    url: str | None


@dataclass(frozen=True)
class PageText(Page):
    text: str
    """Its beginning."""


@dataclass(frozen=True)
class Said:
    """One message of a conversation."""

    role: str
    text: str
    time: str | None
    id: str = ""
    pages: tuple[Page, ...] = ()
    """Those that the bot cited or offered."""


@dataclass(frozen=True)
class Waiting:
    """One conversation, or one question that belongs to none."""

    path: str
    """Of the hand-off to answer: the hand-over, or else the latest question."""
    site: str
    person: str | None
    conversation: str | None
    text: str
    """The last that the customer wrote in its hand-offs."""
    since: str | None
    """The time of their first message that staff have not answered, if there is one."""
    paused: bool
    handoffs: tuple[str, ...]
    """The paths of all its open ones."""


@dataclass(frozen=True)
class WaitingList:
    waiting: tuple[Waiting, ...]


@dataclass(frozen=True)
class OpenQuestion:
    path: str
    question: str


@dataclass(frozen=True)
class HandoffView:
    site: str
    person: str | None
    messages: tuple[Said, ...]
    is_conversation: bool
    """If not, an answer reaches the asker only through the program that asked."""
    open: Waiting | None
    questions: tuple[OpenQuestion, ...]
    nearest: tuple[PageText, ...]


@dataclass(frozen=True)
class Gap:
    path: str
    """Of the hand-off at which to publish an answer."""
    site: str
    questions: tuple[str, ...]
    """Each wording, with that hand-off's first."""
    asked: int
    waiting: int
    answer: str | None
    """The published one that is withheld, or else that of a like question."""
    outdated: tuple[str, ...]


@dataclass(frozen=True)
class GapList:
    gaps: tuple[Gap, ...]


def said_in(line: Entry) -> Said:
    stored = line.fields.get("pages")
    pages = [page for page in stored if isinstance(page, dict)] if isinstance(stored, list) else []
    named = (Page(str(page.get("title", "")), str(page.get("path", "")), page.get("url")) for page in pages)
    return Said(role_of(line) or USER, line.text, line.time, line.id, tuple(named))


def waiting_list(workspace: Workspace, folders: Iterable[str]) -> WaitingList:
    rows = [_row(workspace, notes) for folder in folders for notes in _open_by_conversation(workspace, folder)]
    rows.sort(key=lambda row: (not row.since, _seconds(workspace, row.since), row.path))
    return WaitingList(tuple(rows))


def _open_by_conversation(workspace: Workspace, folder: str, key: str = "") -> Iterator[list[HandoffNote]]:
    """Only open notes are read, and with a key only those of that conversation."""
    paths = defaultdict(list)
    for path, summary in summaries(workspace, folder).items():
        if summary.subject and key in summary.conversations and not is_conflict_copy(path):
            paths[summary.conversations or path].append(path)
    for of_one in paths.values():
        if notes := [known for path in of_one for known in handoff_notes(workspace.tree, path) if known.asks]:
            yield sorted(notes, key=lambda known: (bool(known.transcript), _seconds(workspace, known.asks[0].time)))


def _row(workspace: Workspace, notes: Sequence[HandoffNote]) -> Waiting:
    lead = min((known for known in notes if known.transcript), key=lambda known: known.note.path, default=notes[-1])
    lines = [line for known in notes for line in known.since_handed_over or known.asks]
    lines.sort(key=lambda line: _seconds(workspace, line.time))
    customers = [line for line in lines if role_of(line) in (USER, "")]
    unanswered = [line for line in takewhile(lambda line: role_of(line) != STAFF, reversed(lines)) if line in customers]
    return Waiting(
        path=lead.note.path,
        site=lead.site,
        person=lead.asks[0].field_text("person"),
        conversation=lead.asks[0].field_text("conversation"),
        text=customers[-1].text if customers else lead.question,
        since=unanswered[-1].time if unanswered else None,
        paused=lead.is_paused(workspace.policy),
        handoffs=tuple(known.note.path for known in notes),
    )


def _seconds(workspace: Workspace, time: str | None) -> float:
    moment = workspace.clock.read(time)
    return moment.timestamp() if moment else 0.0


def view_of(workspace: Workspace, known: HandoffNote) -> HandoffView:
    """Staff have no scope for the person. They see only the messages that `reply` kept for their own site."""
    person, conversation = next(iter(known.conversations), ("", ""))
    notes = [known] if known.is_open(workspace.policy) else []
    lines: Sequence[Entry] = known.transcript or known.asks
    if person:
        folder = known.note.path.rpartition("/")[0]
        key = conversation_key(workspace, folder, person, conversation)
        notes = next(_open_by_conversation(workspace, folder, key), [])
        store = ServedEntries.of_person(workspace.with_every_scope(), person)
        kept = latest_messages(store, SHOWN_MESSAGES, conversation, known.site_folder)
        lines = [each for each in kept if each.field_text("site")] or lines
    messages = list(map(said_in, lines))
    if known.answer and not person:
        messages.append(Said(STAFF, known.answer, None, "answer"))
    cited = (page.path for message in reversed(messages) for page in message.pages)
    nearest = [*(path for each in (*reversed(notes), known) for path in each.nearest), *cited]
    return HandoffView(
        site=known.site,
        person=known.asks[0].field_text("person") if known.asks else None,
        messages=tuple(messages),
        is_conversation=bool(person),
        open=_row(workspace, notes) if notes else None,
        questions=tuple(OpenQuestion(each.note.path, each.question) for each in notes if not each.transcript),
        nearest=tuple(_page_texts(workspace, known.site_folder, nearest)),
    )


def _page_texts(workspace: Workspace, site: str, paths: Iterable[str]) -> Iterator[PageText]:
    """The paths come from notes, so only the site's own pages are read."""
    pages = set(workspace.tree.notes([f"{workspace.layout.folders.sites}/{site}"]))
    for page in Reader(workspace.tree).each([path for path in dict.fromkeys(paths) if path in pages][:_MOST_PAGES]):
        source, text = page.value("source"), as_served(page, workspace.layout).body.strip()
        url = source if source.startswith(("http://", "https://")) else None
        yield PageText(page.title, page.path, url, text.removeprefix(f"# {page.title}\n").strip()[:_PAGE_CHARS])


def gap_list(workspace: Workspace, folders: Iterable[str]) -> GapList:
    gaps: list[Gap] = []
    for folder in folders:
        notes = [known for known in handoff_notes(workspace.tree, folder) if known.question and not known.transcript]
        notes.sort(key=lambda known: _seconds(workspace, known.asks[0].time if known.asks else None))
        gaps += (gap for group in _like_questions(notes) for gap in _gaps_in(workspace, group))
    return GapList(tuple(sorted(gaps, key=lambda gap: (not gap.outdated, -gap.asked, -gap.waiting))))


def _like_questions(notes: Iterable[HandoffNote]) -> list[list[HandoffNote]]:
    """Each joins the first group whose first question has much the same subject words."""
    groups: dict[frozenset[str], list[HandoffNote]] = {}
    with_word: dict[str, list[frozenset[str]]] = defaultdict(list)
    for known in notes:
        words = subject_words(known.question) or frozenset([wording_of(known.question)])
        near = (other for word in sorted(words) for other in with_word[word])
        like = next((other for other in near if len(words & other) >= _LIKE_SHARE * len(words | other)), words)
        if like not in groups:
            for word in words:
                with_word[word].append(words)
        groups.setdefault(like, []).append(known)
    return list(groups.values())


def _gaps_in(workspace: Workspace, group: Sequence[HandoffNote]) -> Iterator[Gap]:
    """One for each published answer that is outdated, and one for the rest. After publishing, only open ones count."""
    published = [known for known in group if known.is_published]
    for known in published:
        if outdated := outdating_pages(workspace.tree, known):
            yield Gap(known.note.path, known.site, (known.question,), len(known.asks), 0, known.answer, outdated)
    waiting = [known for known in group if known.is_open(workspace.policy)]
    if rest := waiting if published else [known for known in group if not known.note.value(ANSWERED_BY)]:
        lead = (waiting or rest)[0]
        wordings = {wording_of(known.question): known.question for known in (lead, *rest)}
        asked = sum(len(known.asks) for known in rest)
        answer = published[-1].answer if published else None
        yield Gap(lead.note.path, lead.site, tuple(wordings.values()), asked, len(waiting), answer, ())
