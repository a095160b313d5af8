"""Does what is learnt here reach everyone, and can this machine reach what it depends on?"""

from collections.abc import Iterator
from datetime import timedelta

from vaultmem.base.errors import BadReply, ModelUnavailable
from vaultmem.base.git import UNTRACK, is_tracked, was_committed
from vaultmem.base.layout import FACTS, HOT, is_conflict_copy
from vaultmem.base.results import FAIL, OK, WARN, Check
from vaultmem.base.settings.schema import MachineSettings
from vaultmem.base.wording import listed
from vaultmem.entries.entry import clashes
from vaultmem.entries.store import EntryStore
from vaultmem.memory.people.facts import current_facts
from vaultmem.models.chat import open_chat
from vaultmem.sync.audit import foreign_edits, unreachable
from vaultmem.sync.outgoing import Backlog, backlog
from vaultmem.sync.state import find_checkout, leftovers
from vaultmem.writing.workspace import Workspace

_LONGEST_UNSYNCED = timedelta(days=3)  # Work that has not been pushed for longer fails the check.


def git_checks(workspace: Workspace) -> Iterator[Check]:
    """The remote, the work that it lacks, and edits in another operator's folder."""
    root, settings = workspace.tree.root, workspace.machine.sync
    checkout = find_checkout(root)
    is_nested = checkout is not None and checkout.top != root
    if not workspace.layout.initialised or (is_nested and not settings.nested):
        yield Check("remote", OK, "vaultmem does not sync this folder")
        return
    behind = backlog(root)
    yield _remote_check(workspace, behind, has_repository=checkout is not None)
    yield _unsynced_check(workspace, behind)
    yield from _left_behind_checks(workspace)
    yield from _out_of_git_checks(workspace)
    edits = foreign_edits(root, workspace.layout) if checkout else []
    if edits:
        fix = "Look with `git show COMMIT`. Only its operator may write in a folder."
        yield Check("operators", WARN, listed(edits), fix)
    else:
        yield Check("operators", OK, "each kept to their own files in the past 30 days")


def _remote_check(workspace: Workspace, behind: Backlog, *, has_repository: bool) -> Check:
    if not behind.remote:
        add_remote = "Run `git remote add origin URL` in the vault, then `vaultmem sync`."
        fix = add_remote if has_repository else "Run `vaultmem init`."
        return Check("remote", WARN, "there is none, so this is the only copy", fix)
    timeout = min(workspace.machine.sync.timeout, 30)
    if why := unreachable(workspace.tree.root, behind.remote, timeout):
        fix = "Check the network, its URL and your credentials."
        return Check("remote", FAIL, f"{behind.remote} cannot be reached: {why}", fix)
    if behind.problem:
        fix = "Run `vaultmem sync`, and do as it says."
        return Check("remote", FAIL, f"the last sync failed: {behind.problem}", fix)
    return Check("remote", OK, f"{behind.remote} answers")


def _unsynced_check(workspace: Workspace, behind: Backlog) -> Check:
    if not behind.uncommitted and not (behind.remote and behind.unpushed):
        return Check("unsynced", OK, "nothing waits")
    clock = workspace.clock
    since = behind.oldest or clock.now()
    state = FAIL if behind.remote and clock.now() - since > _LONGEST_UNSYNCED else WARN
    waiting = f"{behind.uncommitted} uncommitted files and {behind.unpushed} unpushed commits"
    fix = "Run `vaultmem sync`, or keep `vaultmem watch --sync` running."
    if leftovers(workspace.tree.root).left_behind:
        fix = "Mend what is left behind, then run `vaultmem sync`."
    return Check("unsynced", state, f"{waiting}, the oldest from {clock.age(since)}", fix)


def _left_behind_checks(workspace: Workspace) -> Iterator[Check]:
    """One warning for each reason for which the last sync left files out."""
    left_behind = leftovers(workspace.tree.root).left_behind
    for reason in dict.fromkeys(left.reason for left in left_behind):
        paths = [left.path for left in left_behind if left.reason == reason]
        cause, _, cure = reason.partition(". ")
        yield Check("left behind", WARN, f"{listed(paths, 20)}: {cause}", cure)


def _out_of_git_checks(workspace: Workspace) -> Iterator[Check]:
    """For each personal folder that .gitignore names: whether git really has none of it."""
    root = workspace.tree.root
    for folder in filter(workspace.tree.folder_out_of_git, workspace.layout.personal_folders):
        if is_tracked(root, folder):
            cure = (
                f"{UNTRACK.format(folder)} Or, to share what this machine holds: `vaultmem init --no-private-people`."
            )
            yield Check("out of git", FAIL, f"git still commits files of {folder}/", cure)
        elif was_committed(root, folder):
            yield Check("out of git", WARN, f"old commits hold {folder}/", "docs/forgetting.md says how to purge them.")
        else:
            yield Check("out of git", OK, f"{folder}/ is on this machine only, so back it up")


def conflict_check(workspace: Workspace) -> Iterator[Check]:
    """Conflict copies, and hot topics or facts that have two values."""
    copies = [*filter(is_conflict_copy, workspace.tree.files()), *leftovers(workspace.tree.root).hidden_copies]
    keys = _keys_with_two_values(workspace)
    if copies:
        fix = "`vaultmem conflict list` shows each, and `vaultmem conflict resolve` ends it."
        yield Check("conflicts", FAIL, f"unsettled: {listed(copies)}", fix)
    if keys:
        fix = "Set each once more, with `hot set` or `fact set`."
        yield Check("conflicts", WARN, f"two values for {listed(keys)}", fix)
    if not copies and not keys:
        yield Check("conflicts", OK, "none")


def _keys_with_two_values(workspace: Workspace) -> list[str]:
    hot = EntryStore.of_operator(workspace).read(f"{workspace.own_folder}/{HOT}")
    keys = [f"hot topic {key}" for key in clashes(hot.entries)]
    for store in EntryStore.all_in(workspace, workspace.layout.folders.people):
        facts = current_facts(store.read(f"{store.owner}/{FACTS}"))
        keys += [f"{key} in {store.owner}" for key in clashes(facts)]
    return keys


def chat_check(machine: MachineSettings) -> Iterator[Check]:
    """Whether the chat model answers, if one is set."""
    if chat := open_chat(machine.chat):
        try:
            chat.reply("Reply with the word: ready", {})
            yield Check("chat model", OK, "it answers")
        except ModelUnavailable as error:
            state = WARN if isinstance(error, BadReply) else FAIL
            yield Check("chat model", state, "it gave no usable reply", str(error))
