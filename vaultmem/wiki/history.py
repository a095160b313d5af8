"""`history`: who wrote a note and when, each change since, and whether it still holds."""

from collections.abc import Iterator
from datetime import UTC, datetime

from vaultmem.base.encoding import without_surrogates
from vaultmem.base.errors import NotFound, StorageFailed, VaultError
from vaultmem.base.git import ADDED, MOVED, Commit
from vaultmem.base.git_log import GitLog
from vaultmem.base.scopes import TEAM
from vaultmem.base.wiki_results import NoteHistory, Version
from vaultmem.index.generation import Generation
from vaultmem.index.labels import Selection
from vaultmem.notes.policy import written_statuses
from vaultmem.notes.reader import Reader
from vaultmem.notes.statuses import Status
from vaultmem.search.links import linked_notes, successors
from vaultmem.search.searcher import Searcher
from vaultmem.wiki.activity import author_in, is_committed_near, to_second
from vaultmem.writing.guard import note_path
from vaultmem.writing.workspace import Workspace

_MAX_PATH_CHARS = 1000


def history(workspace: Workspace, searcher: Searcher, reference: str) -> NoteHistory:
    reader, log, warnings = Reader(workspace.tree), GitLog(workspace.tree.root), []
    try:
        path, _ = reader.find(reference)
    except NotFound:
        if deleted := _of_deleted(workspace, log, reference):
            return deleted
        raise
    note = reader.load(path)
    try:
        versions = tuple(_versions(workspace, log.of_file(path)))
        if log.uncommitted([path]):
            warnings.append("it has changes that are not committed yet. `vaultmem sync` commits them.")
    except StorageFailed as error:
        versions, warnings = (), [str(error)]
    if not log.exists:
        warnings.append("this folder is in no git repository, so no versions are kept.")
    replaced, successor = searcher.use(lambda generation: _succession(generation, searcher.everything, path))
    status = Status.RETIRED if successor else workspace.policy.status_of(note)
    day = workspace.policy.date_of(note)
    first = versions[-1] if versions and is_committed_near(day, versions[-1].time) else None
    return NoteHistory(
        path=path,
        date=day or (first.time[:10] if first else None),
        by=author_in(note.properties) or (first.author if first else None),
        status="superseded" if successor else next(iter(written_statuses(note)), str(status)),
        holds=status not in (Status.RETIRED, Status.PROPOSED),
        supersedes=replaced,
        superseded_by=successor,
        versions=versions,
        warnings=tuple(warnings),
    )


def _of_deleted(workspace: Workspace, log: GitLog, reference: str) -> NoteHistory | None:
    """By its whole path. Only for the team's notes: nothing must tell of a person who was forgotten."""
    tree = workspace.tree
    try:
        path = note_path(without_surrogates(reference[:_MAX_PATH_CHARS]), tree.root)
        is_teams = tree.layout.scope_of(path) == TEAM and tree.holds(path) and not tree.ignored(path)
        versions = tuple(_versions(workspace, log.of_file(path))) if is_teams else ()
    except VaultError:
        return None
    if not versions:
        return None
    return NoteHistory(path, versions[-1].time[:10], versions[-1].author, "deleted", False, (), None, versions, ())


def _versions(workspace: Workspace, commits: list[Commit]) -> Iterator[Version]:
    """Back to where the note was made or copied, or came from outside the caller's scopes."""
    for commit in commits:
        for action, path, old_path in commit.changes[:1]:
            is_first = action == ADDED or (action == MOVED and not workspace.tree.holds(old_path))
            time = to_second(workspace.clock.local(datetime.fromtimestamp(commit.time, UTC)))
            message = "" if workspace.tree.scopes.names else commit.message
            author, path, message = map(without_surrogates, (commit.author, path, message))
            yield Version(time, author, commit.hash, ADDED if is_first else action, path, message)
            if is_first:
                return


def _succession(generation: Generation, among: Selection, path: str) -> tuple[tuple[str, ...], str | None]:
    """The notes that one replaced, and the one that has replaced it. Either side may say so."""
    catalog = generation.catalog
    own = catalog.profiles(id for named, id in catalog.named([path]).items() if named == path)
    later = successors(generation, own, among).values()
    earlier = {old for profile in own.values() for old in linked_notes(generation, path, profile.predecessors)}
    for id, profile in catalog.profiles(catalog.linking_to([path])).items():
        if own.keys() & linked_notes(generation, profile.path, profile.successors):
            earlier.add(id)
    replaced = catalog.profiles(generation.notes.selected(list(earlier), among)).values()
    successor = next((profile.path for profile in catalog.profiles(later).values()), None)
    return tuple(sorted(profile.path for profile in replaced)), successor
