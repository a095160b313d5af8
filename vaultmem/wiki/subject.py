"""What is about a note or a project. A client's work is that of its projects."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from vaultmem.base import kinds
from vaultmem.base.encoding import without_surrogates
from vaultmem.base.errors import NotFound
from vaultmem.base.names import caseless, fold, project_key
from vaultmem.entries.entry import Entry
from vaultmem.index.generation import Generation
from vaultmem.index.labels import Selection, kind_label, label, project_label, property_label
from vaultmem.notes.links import Resolver
from vaultmem.notes.note import Note, stem_of
from vaultmem.notes.policy import is_start_page, names_of_project
from vaultmem.notes.reader import Reader
from vaultmem.search.links import linked_notes
from vaultmem.search.searcher import Searcher
from vaultmem.writing.workspace import Workspace

CLIENT_PROPERTIES = ("client", "cliente", "customer")
_OWN_SUBJECTS = (kinds.CLIENT, kinds.PROJECT, kinds.SERVER, kinds.STANDARD)
"""A link from such a note does not make it about its target."""
_MIN_NAME_CHARS = 3


class Subject(NamedTuple):
    notes: dict[int, str]
    """The id and the path of each note about it."""
    projects: set[str]
    names: re.Pattern[str]

    def covers(self, entry: Entry) -> bool:
        """Whether an entry belongs to one of its projects, or names it."""
        return project_key(entry.project) in self.projects or bool(self.names.search(fold(f"{entry.key} {entry.text}")))


def find_subject(workspace: Workspace, searcher: Searcher, about: str | None) -> Subject | None:
    """The subject that a note or a project's name stands for. With none given, the caller's project, if any."""
    name = about or workspace.project
    if not name:
        return None
    try:
        paths, missing = [_path_of(workspace, searcher, about)] if about else [], None
    except NotFound as error:
        paths, missing = [], error
    subject = searcher.use(lambda generation: _Finder(workspace, generation, searcher.everything).find(paths, name))
    if missing and not searcher.count(searcher.everything.having(project_label(name))) and not subject.notes:
        raise missing
    return subject


def _path_of(workspace: Workspace, searcher: Searcher, reference: str) -> str:
    """As `read` finds it. For a plain name, the index spares a walk through the vault."""
    named = searcher.use(lambda generation: generation.catalog.named([without_surrogates(reference)]))
    paths = Resolver(filter(workspace.tree.holds, named)).candidates(reference)
    return paths[0] if len(paths) == 1 else Reader(workspace.tree).find(reference)[0]


class _Finder:
    def __init__(self, workspace: Workspace, generation: Generation, among: Selection) -> None:
        self._workspace, self._generation, self._among = workspace, generation, among

    def find(self, paths: list[str], name: str) -> Subject:
        """The subject of these notes. With none, `name` is a project's."""
        own = self._load(paths or self._labelled([label("describes", project_key(name))]).values())
        clients = self._of_kind(own, kinds.CLIENT)
        of_clients = self._naming(clients)
        own += self._load(self._projects_of(clients, of_clients))
        projects = {key for note in self._of_kind(own, kinds.PROJECT) for key in names_of_project(note)}
        projects |= set() if paths else {project_key(name)}
        own_paths = {note.path for note in own}
        notes = {id: path for path, id in self._generation.catalog.named(own_paths).items() if path in own_paths}
        linking = self._linking_to(notes)
        is_own_subject = self._labelled(map(kind_label, _OWN_SUBJECTS), linking)
        notes |= {id: path for id, path in linking.items() if id not in is_own_subject and not is_start_page(path)}
        notes |= of_clients | self._labelled(map(project_label, projects))
        names = _any_of([*projects, *(name for note in own for name in _names(note))])
        documents = self._labelled([kind_label(kinds.DOCUMENT)])
        notes |= {id: path for id, path in documents.items() if names.search(fold(path))}
        return Subject(notes, projects, names)

    def _projects_of(self, clients: list[Note], naming_them: dict[int, str]) -> list[str]:
        """The projects that name one of these clients, or that name none and share a link with one."""
        paths = {client.path for client in clients}
        ids = {id: path for path, id in self._generation.catalog.named(paths).items() if path in paths}
        linked = set(self._linking_to(ids))
        for profile in self._generation.catalog.profiles(ids).values():
            linked.update(linked_notes(self._generation, profile.path, profile.links))
        projects = self._labelled([kind_label(kinds.PROJECT)], linked | naming_them.keys())
        named = {naming_them[id] for id in projects if id in naming_them}
        notes = self._load(projects.values())
        return [note.path for note in notes if note.path in named or not note.values(*CLIENT_PROPERTIES)]

    def _naming(self, clients: list[Note]) -> dict[int, str]:
        names = [name for client in clients for name in _names(client)]
        return self._labelled(property_label(key, name) for key in CLIENT_PROPERTIES for name in names)

    def _linking_to(self, notes: dict[int, str]) -> dict[int, str]:
        catalog, names = self._generation.catalog, {caseless(stem_of(path)) for path in notes.values()}

        def may_mean(target: str) -> bool:
            return caseless(stem_of(target)) in names

        return {
            id: profile.path
            for id, profile in catalog.profiles(catalog.linking_to(notes.values())).items()
            if self._workspace.tree.holds(profile.path)
            and not notes.keys().isdisjoint(
                linked_notes(self._generation, profile.path, filter(may_mean, profile.links))
            )
        }

    def _labelled(self, labels: Iterable[str], within: Iterable[int] | None = None) -> dict[int, str]:
        """The notes that have any of these labels."""
        notes, any_of = self._generation.notes, tuple(labels)
        selection = self._among.having(*any_of)
        if not any_of:
            return {}
        ids = notes.ids(selection, notes.size) if within is None else notes.selected(list(within), selection)
        return {id: profile.path for id, profile in self._generation.catalog.profiles(ids).items()}

    def _of_kind(self, notes: list[Note], kind: kinds.Kind) -> list[Note]:
        return [note for note in notes if self._workspace.policy.kind_of(note) == kind]

    def _load(self, paths: Iterable[str]) -> list[Note]:
        return list(Reader(self._workspace.tree).each(paths))


def _names(note: Note) -> list[str]:
    return [stem_of(note.path), note.title, *note.aliases]


def _any_of(names: list[str]) -> re.Pattern[str]:
    """Finds these names as whole words in a folded text."""
    long_enough = sorted({re.escape(fold(name)) for name in names if len(name) >= _MIN_NAME_CHARS})
    return re.compile(rf"(?<![a-z0-9])(?:{'|'.join(long_enough) or '(?!)'})(?![a-z0-9])")
