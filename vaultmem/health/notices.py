"""What is serious enough for a line in `context`. Cheap: no git, no index, no model."""

from vaultmem.health.hook_record import HookRecord
from vaultmem.notes.tree import Tree
from vaultmem.sync.state import is_conflict_copy, last_problem


def notices(tree: Tree) -> list[str]:
    said = [
        f"Conflict: merge {path} into the note beside it, then delete it."
        for path in tree.files()
        if is_conflict_copy(path)
    ]
    if problem := last_problem(tree.root):
        said.insert(
            0,
            f"The last sync failed: {problem}"
            if not tree.scopes.names
            else "The last sync failed. Run `vaultmem sync`.",
        )
    for event, (_, why) in HookRecord(tree.root).failures().items():
        said.insert(
            0, f"Memory is not working: the {event} hook failed ({why}). Tell the user to run `vaultmem doctor`."
        )
    return said
