"""What is serious enough for a line in `context`. Cheap: no index, no model."""

import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from vaultmem.base.failures import DoctorRecord
from vaultmem.base.layout import is_conflict_copy
from vaultmem.base.places import cache_dir
from vaultmem.base.scopes import TEAM
from vaultmem.base.wording import counted
from vaultmem.sync.state import describe, last_problem, leftovers
from vaultmem.writing.workspace import Workspace

_FULL_BYTES = 1_000_000


def hook_notices(workspace: Workspace, failures: Mapping[str, str]) -> Iterator[str]:
    """`failures` gives the reason for each hook whose last run failed."""
    for event, why in failures.items():
        reason = "" if _names_others(workspace, why) else f" ({why})"  # An assistant's hook writes for people.
        yield f"Memory is not working: the {event} hook failed{reason}. Tell the user to run `vaultmem doctor`."


def memory_notices(workspace: Workspace, sources: Collection[str]) -> Iterator[str]:
    """A line if some of these memories of a client were never imported."""
    if not sources:
        return
    from vaultmem.memory.lesson_import import imported_sources

    if waiting := len(set(sources) - imported_sources(workspace)):
        yield (
            f"Waiting on this machine: {counted(waiting, 'note')} in your client's own memory of this project. "
            "They are not shared. Ask the user whether the team should have them as lessons: "
            "`vaultmem lesson import` does that."
        )


def notices(workspace: Workspace) -> Iterator[str]:
    """A line for each problem. They go into a team's prompt, so they name no person and no site."""
    tree = workspace.tree
    if _is_cache_full():  # Then a failure may have left no record.
        yield "Memory is not working: the disk of its cache is full. Tell the user to run `vaultmem doctor`."
    if failed := DoctorRecord(tree.root).failures():
        yield f"Memory is not working in full. `vaultmem doctor` failed {failed}. Tell the user to run it."
    if problem := last_problem(tree.root):
        yield (
            "The last sync failed. Run `vaultmem sync` to see why."
            if _names_others(workspace, problem)
            else f"The last sync failed: {problem}"
        )
    left_behind, hidden_copies = leftovers(tree.root)
    teams_own = [left for left in left_behind if workspace.layout.scope_of(left.path) == TEAM]
    yield from (f"Not with the team: {sentence}" for sentence in describe(teams_own))
    if others := len(left_behind) - len(teams_own):
        yield f"Files of people or sites that sync leaves out: {others}. `vaultmem doctor` names them."
    files = tree.files()
    copies = [*filter(is_conflict_copy, files), *hidden_copies]
    of_team = [path for path in copies if workspace.layout.scope_of(path) == TEAM]
    yield from (f"Conflict: {path}. `conflict list` shows it, and `conflict resolve` ends it." for path in of_team)
    if len(copies) > len(of_team):
        yield f"Conflicts among people's or sites' notes: {len(copies) - len(of_team)}. `vaultmem doctor` names them."
    if any(path.startswith(f"{workspace.layout.folders.handoffs}/") for path in files):
        from vaultmem.memory.handoff_summaries import count_open

        if waiting := count_open(workspace):
            yield f"Open hand-offs that wait for a person: {waiting}. See `vaultmem handoff list`."


def _names_others(workspace: Workspace, text: str) -> bool:
    return any(f"{folder}/" in text for folder in workspace.layout.private_folders)


def _is_cache_full() -> bool:
    with suppress(OSError):
        usage = shutil.disk_usage(cache_dir())
        return usage.total > 0 and usage.free < _FULL_BYTES  # Some network disks report no sizes.
    return False
