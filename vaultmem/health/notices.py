"""What is serious enough for a line in `context`. Cheap: no git, no index, no model."""

from collections.abc import Iterator

from vaultmem.base.scopes import TEAM
from vaultmem.health.records import DoctorRecord, HookRecord
from vaultmem.memory.desk import Desk
from vaultmem.sync.state import is_conflict_copy, last_problem


def notices(desk: Desk) -> Iterator[str]:
    """They go into a team's prompt, so they name no person and no site."""
    tree = desk.tree
    for event, (_, why) in HookRecord(tree.root).failures().items():
        yield f"Memory is not working: the {event} hook failed ({why}). Tell the user to run `vaultmem doctor`."
    if failed := DoctorRecord(tree.root).failures():
        yield f"Memory is not working in full. `vaultmem doctor` failed {failed}. Tell the user to run it."
    if problem := last_problem(tree.root):
        names_others = any(f"{folder}/" in problem for folder in desk.layout.private_folders)
        yield (
            "The last sync failed. Run `vaultmem sync` to see why."
            if names_others
            else f"The last sync failed: {problem}"
        )
    files = tree.files()
    copies = list(filter(is_conflict_copy, files))
    of_team = [path for path in copies if desk.layout.scope_of(path) == TEAM]
    yield from (f"Conflict: keep what you need of {path} under its own name, then delete it." for path in of_team)
    if len(copies) > len(of_team):
        yield f"Conflicts among people's or sites' notes: {len(copies) - len(of_team)}. `vaultmem doctor` names them."
    if any(path.startswith(f"{desk.layout.folders.handoffs}/") for path in files):
        from vaultmem.memory.sites.handoffs import handoff_notes

        if waiting := sum(known.is_open for known in handoff_notes(desk)):
            yield f"Open hand-offs that wait for a person: {waiting}. See `vaultmem handoff list`."
