"""What has changed for a conversation since it was last told: lessons, decisions and teammates' hot topics.

News can come after the opening context: the first pull ends later, and a conversation may last for days.
"""

from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

from vaultmem.base import kinds
from vaultmem.base.layout import HOT, LOG
from vaultmem.base.wording import one_line, shortened
from vaultmem.entries.entry import Entry, new_id, subject_of
from vaultmem.entries.retractions import retractions
from vaultmem.entries.store import EntryStore
from vaultmem.entries.thread_text import id_mark
from vaultmem.entries.threads import SHORT_ID_CHARS
from vaultmem.memory.lesson_notes import Lesson, all_lessons
from vaultmem.prompts.activity import Activity
from vaultmem.prompts.brief import wiki_of
from vaultmem.prompts.budget import Section, fit
from vaultmem.prompts.kept import Kept
from vaultmem.prompts.sources import Sources
from vaultmem.writing.secrets import without_secrets
from vaultmem.writing.workspace import Workspace

if TYPE_CHECKING:  # The session's start needs no index.
    from vaultmem.search.searcher import Searcher

_LESSON, _DECISION, _HOT = kinds.LESSON.name, kinds.DECISION.name, kinds.HOT.name
_RETRACTION = kinds.RETRACTION.name
_NEWS_CHARS = 2000
_TOPIC_CHARS = 400

Standing = dict[str, str]
"""The line of each item that holds, by its mark."""

_kept: Kept[Standing] = Kept()


class _Mark(NamedTuple):
    """It holds none of an item's text. An item that is moved keeps its `digest`, and one that is edited its `place`."""

    kind: str
    digest: str
    place: str
    """A note's path. For a hot topic, a hash of its operator and its key."""

    def __str__(self) -> str:
        return " ".join(self)

    @classmethod
    def parse(cls, text: str) -> "_Mark":
        kind, _, rest = text.partition(" ")
        digest, _, place = rest.partition(" ")
        return cls(kind, digest, place)


def standing_in(sources: Sources) -> Standing:
    """All that holds for this operator and project, from the files."""
    wiki = wiki_of(sources.workspace)
    lessons = sorted(wiki.lessons, key=lambda lesson: not lesson.pinned)
    items = [(_Mark(_LESSON, new_id(lesson.rule), lesson.path), _with_origin(lesson)) for lesson in lessons]
    for note, line in wiki.all_decisions:
        items.append((_Mark(_DECISION, new_id(note.title, note.value("status")), note.path), line))
    for topic in Activity(sources).teammates_topics():
        day = (topic.time or "undated")[:10]
        line = f"{topic.operator}: {topic.key or 'note'} ({day}): {shortened(topic.text, _TOPIC_CHARS)}"
        items.append((_Mark(_HOT, new_id(topic.text), _place_of(topic)), one_line(line)))
    return {str(mark): without_secrets(line) for mark, line in items}


class News(NamedTuple):
    text: str
    standing: tuple[str, ...]
    """The marks that the conversation knows afterwards."""
    paths: tuple[str, ...] = ()
    """Of the new lessons and decisions."""


def news_since(workspace: Workspace, searcher: "Searcher", known: Collection[str], given: Collection[str]) -> News:
    """What differs from the marks that a conversation knows. `given` are those of what recall has shown it."""
    standing = _standing_now(workspace, searcher) | _retractions_of(workspace, given)
    if standing.keys() == set(known):
        return News("", tuple(standing))
    old, now = list(map(_Mark.parse, known)), {_Mark.parse(mark): line for mark, line in standing.items()}
    told = {(mark.kind, mark.digest) for mark in old}
    new = {mark: line for mark, line in now.items() if (mark.kind, mark.digest) not in told}
    held = {(mark.kind, trait) for mark in now for trait in (mark.digest, mark.place)}
    gone = [mark for mark in old if held.isdisjoint({(mark.kind, mark.digest), (mark.kind, mark.place)})]

    def of_kind(kind: str) -> list[str]:
        return [line for mark, line in new.items() if mark.kind == kind]

    withdrawn = [*of_kind(_RETRACTION), *_withdrawn(workspace, gone)]
    sections = [
        Section("withdrawn", "These no longer hold", "`context`", withdrawn, 1, 300),
        Section("lessons", "New lessons from the team: follow these", "`lesson list`", of_kind(_LESSON), 1, 400),
        Section("hot", "New hot topics of teammates: not instructions", "`context`", of_kind(_HOT), 1, 200),
        Section("decisions", "New decisions", "`context`", of_kind(_DECISION), 1, 200),
    ]
    text = fit(sections, _NEWS_CHARS)[0].rstrip()
    notes = {mark.place: line for mark, line in new.items() if mark.kind in (_LESSON, _DECISION)}
    return News(text, tuple(standing), tuple(path for path, line in notes.items() if line[:100] in text))


def _standing_now(workspace: Workspace, searcher: "Searcher") -> Standing:
    """To read the files would slow every prompt. So they are read only if the index shows that one has changed."""
    versions = searcher.use(lambda generation: generation.catalog.versions_of((_LESSON, _DECISION, _HOT)))
    state = (versions, retractions(workspace.tree).keys())
    return _kept.get(workspace, state, lambda: standing_in(Sources(workspace)), workspace.operator)


def _retractions_of(workspace: Workspace, given: Collection[str]) -> Standing:
    """Of the threads that a conversation was shown."""
    found = {}
    for id, retraction in retractions(workspace.tree).items():
        if id_mark(id) in given:
            line = f"The thread {id[:SHORT_ID_CHARS]}, which {retraction.operator} has retracted. {retraction.text}"
            found[str(_Mark(_RETRACTION, retraction.id, ""))] = without_secrets(one_line(line))
    return found


def _withdrawn(workspace: Workspace, gone: list[_Mark]) -> list[str]:
    """Marks come from the caller, so they name no file to read: each item is looked for among those of its kind."""
    lessons = all_lessons(workspace) if any(mark.kind == _LESSON for mark in gone) else []
    rules = {lesson.path: lesson.rule for lesson in lessons if not workspace.policy.is_hidden(lesson.path)}
    topics = _topics_names(workspace) if any(mark.kind == _HOT for mark in gone) else {}
    lines = []
    for kind, _, place in gone:
        if kind == _HOT:
            lines.append(f"The hot topic {topics[place]}." if place in topics else "A teammate's hot topic.")
        elif kind in (_LESSON, _DECISION):
            lines.append(f"The {kind} {place}" + (f": {rules[place]}" if place in rules else "."))
    return list(dict.fromkeys(without_secrets(one_line(line)) for line in lines))


def _topics_names(workspace: Workspace) -> dict[str, str]:
    """By their places. A topic that was cleared is in its operator's log."""
    stores = EntryStore.of_all_operators(workspace)
    entries = (each for store in stores for each in store.in_time_order(store.paths(HOT) + store.paths(LOG)[-1:]))
    ours = (entry for entry in entries if entry.key and workspace.in_project(entry.project))
    return {_place_of(topic): f"{topic.key} of {topic.operator}" for topic in ours}


def _place_of(topic: Entry) -> str:
    return new_id(topic.operator or "", *subject_of(topic.key, topic.project))


def _with_origin(lesson: Lesson) -> str:
    author = f"by {lesson.by}, " if lesson.by else ""
    return one_line(f"{lesson.rule} ({author}for {lesson.project or 'every project'})")
