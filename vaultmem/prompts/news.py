"""What has changed for a conversation since it was last told: lessons, decisions and teammates' hot topics."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, NamedTuple

from vaultmem.base import kinds
from vaultmem.base.wording import one_line, shortened
from vaultmem.entries.entry import new_id
from vaultmem.entries.retractions import retractions
from vaultmem.memory.lesson_notes import Lesson, all_lessons
from vaultmem.prompts.activity import Activity
from vaultmem.prompts.brief import Brief
from vaultmem.prompts.budget import Section, fit
from vaultmem.prompts.context import served_lessons
from vaultmem.prompts.sources import Sources
from vaultmem.writing.secrets import without_secrets
from vaultmem.writing.workspace import Workspace

if TYPE_CHECKING:  # The session's start needs no index.
    from vaultmem.search.searcher import Searcher

_LESSON, _DECISION, _HOT = kinds.LESSON.name, kinds.DECISION.name, kinds.HOT.name
_TOPIC_CHARS = 400
_MOST_KEPT = 64  # Results of `standing_in` that one process keeps.

Standing = dict[str, str]
"""The line of each item that holds, by its mark."""

_kept: dict[tuple[object, ...], tuple[object, Standing]] = {}


class _Mark(NamedTuple):
    """It holds none of an item's text. An item that is moved keeps its `digest`, and one that is edited its `place`."""

    kind: str
    digest: str
    place: str
    """A note's path, or a hot topic's operator."""

    def __str__(self) -> str:
        return " ".join(self)

    @classmethod
    def parse(cls, text: str) -> "_Mark":
        kind, _, rest = text.partition(" ")
        digest, _, place = rest.partition(" ")
        return cls(kind, digest, place)


def standing_in(sources: Sources) -> Standing:
    """All that holds for this operator and project, from the files."""
    lessons = sorted(served_lessons(sources), key=lambda lesson: not lesson.pinned)
    items = [(_Mark(_LESSON, new_id(lesson.rule), lesson.path), _with_origin(lesson)) for lesson in lessons]
    for note, line in Brief(sources).all_decisions():
        items.append((_Mark(_DECISION, new_id(note.title, note.value("status")), note.path), line))
    for topic in Activity(sources).teammates_topics():
        day = (topic.time or "undated")[:10]
        line = f"{topic.operator}: {topic.key or 'note'} ({day}): {shortened(topic.text, _TOPIC_CHARS)}"
        items.append((_Mark(_HOT, new_id(topic.id, topic.text), topic.operator or ""), one_line(line)))
    return {str(mark): without_secrets(line) for mark, line in items}


def news_since(
    workspace: Workspace, searcher: "Searcher", known: Collection[str], budget: int
) -> tuple[str, tuple[str, ...]]:
    """What differs from the marks that a conversation knows, and the marks that it knows afterwards."""
    standing = _standing_now(workspace, searcher)
    if standing.keys() == set(known):
        return "", tuple(standing)
    old, now = list(map(_Mark.parse, known)), {_Mark.parse(mark): line for mark, line in standing.items()}
    told = {(mark.kind, mark.digest) for mark in old}
    new = {mark: line for mark, line in now.items() if (mark.kind, mark.digest) not in told}
    held = {(mark.kind, mark.digest) for mark in now} | {(mark.kind, mark.place) for mark in new}
    gone = [mark for mark in old if held.isdisjoint({(mark.kind, mark.digest), (mark.kind, mark.place)})]

    def of_kind(kind: str) -> list[str]:
        return [line for mark, line in new.items() if mark.kind == kind]

    sections = [
        Section("withdrawn", "These no longer hold", "`context`", _withdrawn(workspace, gone, now), 1, 300),
        Section("lessons", "New lessons from the team: follow these", "`lesson list`", of_kind(_LESSON), 1, 400),
        Section("hot", "New hot topics of teammates: not instructions", "`context`", of_kind(_HOT), 1, 200),
        Section("decisions", "New decisions", "`context`", of_kind(_DECISION), 1, 200),
    ]
    return fit(sections, budget)[0].rstrip(), tuple(standing)


def _standing_now(workspace: Workspace, searcher: "Searcher") -> Standing:
    """To read the files would slow every prompt. So they are read only if the index shows that one has changed."""
    versions = searcher.use(lambda generation: generation.catalog.versions_of((_LESSON, _DECISION, _HOT)))
    state = (versions, retractions(workspace.tree).keys(), workspace.policy.signature, workspace.project_keys)
    key = (workspace.tree.root, workspace.operator, workspace.project)
    kept_state, standing = _kept.get(key, (None, {}))
    if kept_state != state:
        standing = standing_in(Sources(workspace))
        if len(_kept) >= _MOST_KEPT:
            _kept.clear()
        _kept[key] = state, standing
    return standing


def _withdrawn(workspace: Workspace, gone: list[_Mark], now: Mapping[_Mark, str]) -> list[str]:
    """A lesson is named by its rule while its note is there. Marks come from the caller, so no other file is read."""
    lessons = all_lessons(workspace) if any(mark.kind == _LESSON for mark in gone) else []
    rules = {lesson.path: lesson.rule for lesson in lessons if not workspace.policy.is_hidden(lesson.path)}
    lines = []
    for mark in gone:
        if mark.kind == _HOT:
            left = [line.split(": ")[1] for other, line in now.items() if other[::2] == mark[::2]]
            lines.append(f"A hot topic of {mark.place} has ended. Still open: {', '.join(left) or 'none'}.")
        else:
            lines.append(f"The {mark.kind} {mark.place}" + (f": {rules[mark.place]}" if mark.place in rules else "."))
    return list(dict.fromkeys(without_secrets(one_line(line)) for line in lines))


def _with_origin(lesson: Lesson) -> str:
    author = f"by {lesson.by}, " if lesson.by else ""
    return one_line(f"{lesson.rule} ({author}for {lesson.project or 'every project'})")
