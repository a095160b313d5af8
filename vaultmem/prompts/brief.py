"""The wiki's part of the opening context: the project, its client, what they link to, standards, decisions, tasks."""

from collections import Counter
from functools import cached_property
from typing import NamedTuple

from vaultmem.base import kinds
from vaultmem.base.git_log import days_added
from vaultmem.base.names import project_key
from vaultmem.base.wording import one_line
from vaultmem.memory.lesson_notes import Lesson, lesson_notes, lesson_of
from vaultmem.memory.proposals import proposals_in
from vaultmem.notes.markdown import Markdown
from vaultmem.notes.note import Note, outcome_of, sections_of
from vaultmem.notes.policy import names_of_project, projects_of, written_statuses
from vaultmem.notes.prose import opening
from vaultmem.notes.reader import Reader, target_of
from vaultmem.notes.statuses import Status
from vaultmem.notes.tasks import DUE_PROPERTIES, due_of, owners_of
from vaultmem.prompts.kept import Kept, state_of
from vaultmem.prompts.sources import Sources
from vaultmem.writing.secrets import as_served
from vaultmem.writing.workspace import Workspace

_LEAD_CHARS = 400
_SECTION_CHARS = 240
_LINE_CHARS = 140
_DECISION_CHARS = 200
_MOST_SECTIONS = 4
_MOST_LINKED = 12
_MOST_FOLDERS = 12
_RECENT_DECISIONS = 10


class Wiki(NamedTuple):
    """All that the context takes from the notes. `sources` has their counts, notices and origins."""

    sources: Sources
    lessons: list[Lesson]
    items: dict[str, list[str]]
    """By the section's name."""
    all_decisions: list[tuple[Note, str]]


_kept: Kept[Wiki] = Kept()


def wiki_of(workspace: Workspace) -> Wiki:
    """A watcher or a server reads the notes only if one has changed."""
    return _kept.get(workspace, state_of(workspace.tree.without_operators().stamps()), lambda: _read(workspace))


def _read(workspace: Workspace) -> Wiki:
    sources = Sources(workspace)
    brief, lessons = Brief(sources), _served_lessons(sources)
    parts = (
        brief.project,
        brief.client,
        brief.tasks,
        brief.decisions,
        brief.linked_notes,
        brief.standards,
        brief.wiki_map,
    )
    return Wiki(sources, lessons, {part.__name__: part() for part in parts}, brief.all_decisions())


def _served_lessons(sources: Sources) -> list[Lesson]:
    """Those that are served. This project's own come first."""
    workspace, policy = sources.workspace, sources.workspace.policy
    notes = [note for note in lesson_notes(workspace) if not policy.is_hidden(note.path)]
    for proposal in proposals_in([*notes, *sources.of_kind(kinds.DECISION), *sources.of_kind(kinds.STANDARD)], policy):
        if proposal.proposed_everywhere or workspace.in_project(*proposal.projects):
            sources.withheld["proposed_lessons"] += 1
    for note in notes:
        if (warning := policy.warning(note)) and workspace.in_project(*lesson_of(note, policy).projects):
            sources.withheld["unclear_lessons"] += 1
            sources.notices.append(warning[0].upper() + warning[1:])
    served = [lesson_of(note, policy) for note in sources.served(notes)]
    return sorted(served, key=lambda lesson: bool(lesson.project) != bool(workspace.project))


class Brief:
    """Each method gives the items of one section. Those about the project give none when no project is named."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._workspace = sources.workspace
        self._policy = sources.workspace.policy

    def project(self) -> list[str]:
        return self._about(self._project_note)

    def client(self) -> list[str]:
        return self._about(self._client_note)

    def linked_notes(self) -> list[str]:
        """Those that the project's note and its client's link to, and that no other section has. Servers come first."""
        shown = [note for note in (self._project_note, self._client_note) if note]
        linked = {other.path: other for note in shown for other in self._linked_from(note)}
        has_section = (kinds.PROJECT, kinds.STANDARD, kinds.TASK, kinds.LESSON)
        listed = {note.path for note in (*shown, *self._recent_decisions)}
        notes = [n for n in linked.values() if n.path not in listed and self._policy.kind_of(n) not in has_section]
        notes.sort(key=lambda note: self._policy.kind_of(note) != kinds.SERVER)
        return [self._sources.cite(_line(note), note.path) for note in notes[:_MOST_LINKED]]

    def standards(self) -> list[str]:
        """The project's own come first."""
        if not self._workspace.project:
            return []
        notes = self._sources.served(self._sources.of_kind(kinds.STANDARD))
        notes.sort(key=lambda note: not projects_of(note))
        return [self._sources.cite(_line(note), note.path) for note in notes]

    def decisions(self) -> list[str]:
        return [self._decision(note, day) for note, day in self._recent_decisions.items()]

    def all_decisions(self) -> list[tuple[Note, str]]:
        """Each that is served, with its line."""
        notes = self._sources.served(self._sources.of_kind(kinds.DECISION), counting=False)
        return [(note, self._decision(note, self._policy.date_of(note) or "")) for note in notes]

    def tasks(self) -> list[str]:
        """What is due first comes first."""
        tasks = [note for note in self._sources.of_kind(kinds.TASK) if self._policy.status_of(note) != Status.DONE]
        tasks = sorted(self._sources.served(tasks), key=lambda note: note.date or "", reverse=True)
        return [self._task(note) for note in sorted(tasks, key=lambda note: due_of(note) or "9")]

    def wiki_map(self) -> list[str]:
        """One line with the largest folders, and how many notes each has."""
        paths = [path for path in self._sources.paths if self._policy.place_of(path).is_wiki]
        folders = Counter("/".join(path.split("/")[:-1][:2]) for path in paths if "/" in path)
        if not folders or not self._workspace.project:
            return []
        return [
            one_line(", ".join(f"{folder}/ ({count})" for folder, count in sorted(folders.most_common(_MOST_FOLDERS))))
        ]

    @cached_property
    def _project_note(self) -> Note | None:
        keys = self._workspace.project_keys
        named = [note for note in self._sources.of_kind(kinds.PROJECT) if keys & names_of_project(note)]
        # A note that only lies in the project's folder may name it as well.
        named.sort(key=lambda note: (project_key(note.title) not in keys, not note.value("type"), note.path.count("/")))
        return next((as_served(note, self._workspace.layout) for note in named if self._policy.serves(note)), None)

    @cached_property
    def _client_note(self) -> Note | None:
        """The one that the project's `client` property names, else the first client that it links to."""
        if not (project := self._project_note):
            return None
        names = (name.strip("[]").partition("|")[0] for name in project.values("client", "cliente", "customer"))
        named = self._load([self._sources.resolver.resolve(name, project.path) for name in names])
        linked = (note for note in self._linked_from(project) if self._policy.kind_of(note) == kinds.CLIENT)
        return next(iter([*named, *linked]), None)

    @cached_property
    def _recent_decisions(self) -> dict[Note, str]:
        """Each with its day, newest first. An undated one is placed by the commit that added it."""
        notes = self._sources.served(self._sources.of_kind(kinds.DECISION))
        days = {note.path: self._policy.date_of(note) for note in notes}
        added = days_added(
            self._workspace.tree.root, [path for path, day in days.items() if not day], self._workspace.clock
        )
        dated = sorted(
            ((note, days[note.path] or added[note.path]) for note in notes), key=lambda pair: pair[1], reverse=True
        )
        if len(dated) > _RECENT_DECISIONS:
            self._sources.withheld["older_decisions"] = len(dated) - _RECENT_DECISIONS
        return dict(dated[:_RECENT_DECISIONS])

    def _decision(self, note: Note, day: str) -> str:
        is_proposed = self._policy.status_of(note) == Status.PROPOSED
        name = f"{_name(note)} (only proposed)" if is_proposed else _name(note)
        line = _named(f"{day} {name}".strip(), opening(outcome_of(note), _DECISION_CHARS))
        return self._sources.cite(line, note.path)

    def _about(self, note: Note | None) -> list[str]:
        return [self._sources.cite(item, note.path) for item in _gist(note)] if note else []

    def _linked_from(self, note: Note) -> list[Note]:
        return self._load([target_of(link, note.path, self._sources.resolver) for link in note.markdown.links])

    def _load(self, paths: list[str | None]) -> list[Note]:
        notes = Reader(self._workspace.tree).each(dict.fromkeys(filter(None, paths)))
        return self._sources.served(notes, counting=False)

    def _task(self, note: Note) -> str:
        due, owners = due_of(note), ", ".join(owners_of(note))
        about = [_name(note), owners and f"owner {owners}", *written_statuses(note)[:1]]
        if due:
            is_overdue = due < self._workspace.clock.now().date().isoformat()
            about.append(f"OVERDUE since {due}" if is_overdue else f"due {due}")
        elif written := note.values(*DUE_PROPERTIES):
            about.append(f"due {written[0]}")
        return self._sources.cite(one_line(", ".join(filter(None, about))), note.path)


def _gist(note: Note) -> list[str]:
    """An item for how a note begins, one for each of its first sections, and one that names the others."""
    lead, *sections = sections_of(note)
    items = [_named(_name(note), opening(lead[1], _LEAD_CHARS))]
    items += (
        f"{heading}: {text}" for heading, body in sections[:_MOST_SECTIONS] if (text := opening(body, _SECTION_CHARS))
    )
    if others := [heading for heading, _ in sections[_MOST_SECTIONS:]]:
        items.append(f"It also has: {opening(', '.join(others), _LINE_CHARS)}")
    return items


def _line(note: Note) -> str:
    """A note in one line. When it says that it applies matters more than how it begins."""
    occasions = "; ".join(note.values("applies_when"))
    text = (
        f"Applies when: {occasions}" if occasions else note.value("summary") or note.value("description") or note.body
    )
    return _named(_name(note), opening(text, _LINE_CHARS))


def _named(name: str, text: str) -> str:
    return f"{name}: {text}" if text else name


def _name(note: Note) -> str:
    """The note's path, and what it is about where its name does not say."""
    headings = Markdown(note.body.lstrip().partition("\n")[0]).headings
    title = note.value("title") or next((heading.text for heading in headings if heading.level == 1), "")
    return one_line(f"{title} ({note.path})" if title and title not in note.path else note.path)
