"""A note's name among the others: which note a name means, a free name for a new one, and warnings about namesakes."""

import hashlib

from vaultmem.base.errors import NotFound
from vaultmem.base.names import WINDOWS_DEVICES, caseless, slug
from vaultmem.base.wording import listed
from vaultmem.notes.note import Note, name_key, stem_of
from vaultmem.notes.policy import is_folder_note
from vaultmem.notes.reader import Reader
from vaultmem.notes.tree import Tree, is_note
from vaultmem.writing.change import Change
from vaultmem.writing.frontmatter import Value, frontmatter
from vaultmem.writing.workspace import Workspace


def new_note(
    workspace: Workspace, change: Change, folder: str, title: str, body: str, properties: dict[str, Value]
) -> Note:
    """Save a note with today's date and its author, under a name that no other note in the folder has."""
    workspace.check_initialised()
    taken = {caseless(stem_of(path)) for path in workspace.tree.notes([folder])} | WINDOWS_DEVICES
    name = slug(title)
    while not name or name in taken:
        suffix = hashlib.sha256(f"{body}{name}".encode()).hexdigest()[:6]
        name = f"{slug(title) or 'note'}-{suffix}"
    properties = properties | {"date": f"{workspace.clock.now():%Y-%m-%d}", "by": workspace.operator}
    path = f"{folder}/{name}.md"
    data = (frontmatter(properties) + body).encode(errors="replace")
    change.put(path, data)
    return Note(path, data)


def note_named(tree: Tree, given: str) -> str | None:
    """The note that a name, an alias, a wikilink or the end of a path means. Raises InvalidInput if several."""
    is_whole_path = given.startswith(("./", "/")) or ("/" in given and is_note(given))
    if is_whole_path:
        return None
    try:
        path, anchor = Reader(tree).find(given)
    except NotFound:
        return None
    return path if is_note(path) and not anchor else None


def create(change: Change, tree: Tree, path: str, data: bytes) -> None:
    """Save a new note. Links to a note of the same name keep leading there, and the receipt names that note."""
    namesakes = warn_of_namesakes(change, tree, path)
    if not any(caseless(stem_of(other)) == caseless(stem_of(path)) for other in namesakes):
        change.put(path, data)
        return
    from vaultmem.writing.relink import Relinking

    relinking = Relinking(_own_scope(tree, path), None, path)
    change.put(path, data)
    relinking.apply(change)


def warn_of_namesakes(change: Change, tree: Tree, path: str, besides: str = "") -> list[str]:
    """The notes whose names differ from this one's at most by case, accents, spaces and dashes."""
    key = name_key(path)
    namesakes = [other for other in _own_scope(tree, path).notes() if name_key(other) == key and other != besides]
    if namesakes and not is_folder_note(path) and not tree.layout.owner_of(path):
        change.warnings.append(f"{path} is named like {listed(namesakes)}. If they are about one thing, keep only one.")
    return namesakes


def _own_scope(tree: Tree, path: str) -> Tree:
    return tree.within(tree.scopes.only(tree.layout.scope_of(path)))
