"""Does what is learnt here reach everyone, and can this machine reach what it depends on?"""

import socket
from collections.abc import Iterator
from datetime import timedelta
from urllib.parse import urlsplit

from vaultmem.base.errors import ModelUnavailable
from vaultmem.base.layout import FACTS, HOT
from vaultmem.base.settings import MachineSettings
from vaultmem.health.checks import FAIL, OK, WARN, Check, listed
from vaultmem.memory.client_memory import unshared_memories
from vaultmem.memory.desk import Desk
from vaultmem.memory.hot import clashes
from vaultmem.memory.ledger import Ledger, ledgers_in
from vaultmem.memory.people.facts import current_facts
from vaultmem.models.chat import BadReply, Chat
from vaultmem.sync.audit import trespasses, unreachable
from vaultmem.sync.backlog import backlog
from vaultmem.sync.state import find_checkout, is_conflict_copy, last_problem

_TOO_LONG = timedelta(days=3)


def git_checks(desk: Desk, machine: MachineSettings) -> Iterator[Check]:
    root = desk.tree.root
    checkout = find_checkout(root)
    if not desk.layout.initialised or (checkout and checkout.top != root and not machine.sync.nested):
        yield Check("remote", OK, "vaultmem does not sync this folder")
        return
    behind = backlog(root)
    if not behind.remote:
        fix = (
            "Run `git remote add origin URL` in the vault, then `vaultmem sync`."
            if checkout
            else "Run `vaultmem init`."
        )
        yield Check("remote", WARN, "there is none, so this is the only copy", fix)
    elif why := unreachable(root, behind.remote, min(machine.sync.timeout, 30)):
        yield Check(
            "remote",
            FAIL,
            f"{behind.remote} cannot be reached: {why}",
            "Check the network, its URL and your credentials.",
        )
    elif problem := last_problem(root):
        yield Check("remote", FAIL, f"the last sync failed: {problem}", "Run `vaultmem sync`, and do as it says.")
    else:
        yield Check("remote", OK, f"{behind.remote} answers")
    if behind.uncommitted or (behind.remote and behind.unpushed):
        since = behind.oldest or desk.clock.now()
        state = FAIL if behind.remote and desk.clock.now() - since > _TOO_LONG else WARN
        detail = (
            f"{behind.uncommitted} uncommitted files and {behind.unpushed} unpushed commits, the oldest from "
            f"{desk.clock.age(since)}"
        )
        yield Check("unsynced", state, detail, "Run `vaultmem sync`, or keep `vaultmem watch --sync` running.")
    else:
        yield Check("unsynced", OK, "nothing waits")
    if found := trespasses(root, desk.layout) if checkout else []:
        yield Check(
            "operators", WARN, listed(found), "Look with `git show COMMIT`. Only its operator may write in a folder."
        )
    else:
        yield Check("operators", OK, "each kept to their own files in the past 30 days")


def conflict_check(desk: Desk) -> Iterator[Check]:
    copies = list(filter(is_conflict_copy, desk.tree.files()))
    double = [f"hot topic {key}" for key in clashes(Ledger.of_operator(desk).read(f"{desk.own_folder}/{HOT}").entries)]
    for ledger in ledgers_in(desk, desk.layout.folders.people):
        double += (f"{key} in {ledger.owner}" for key in clashes(current_facts(ledger.read(f"{ledger.owner}/{FACTS}"))))
    if copies:
        yield Check(
            "conflicts",
            FAIL,
            f"unsettled: {listed(copies)}",
            "Merge each copy into the note beside it, then delete the copy.",
        )
    if double:
        yield Check(
            "conflicts", WARN, f"two values for {listed(double)}", "Set each once more, with `hot set` or `fact set`."
        )
    if not copies and not double:
        yield Check("conflicts", OK, "none")


def client_memory_check(desk: Desk) -> Iterator[Check]:
    if desk.layout.initialised and (files := unshared_memories(desk)):
        detail = f"only Claude Code on this machine knows {listed([file.name for file in files])}"
        yield Check("client memory", WARN, detail, "Run `vaultmem lesson import`.")
    else:
        yield Check("client memory", OK, "it holds no lesson that the team lacks")


def endpoint_checks(chat: Chat | None, webhook: str) -> Iterator[Check]:
    if chat:
        try:
            chat.reply("Reply with the word: ready", {})
            yield Check("chat model", OK, "it answers")
        except ModelUnavailable as error:
            yield Check(
                "chat model", WARN if isinstance(error, BadReply) else FAIL, "it gave no usable reply", str(error)
            )
    if webhook:
        try:  # Only a connection: a call would tell someone of a hand-off that there is not.
            address = urlsplit(webhook)
            socket.create_connection(
                (address.hostname or "", address.port or (443 if address.scheme == "https" else 80)), 5
            ).close()
            yield Check("webhook", OK, "its host takes connections")
        except (OSError, ValueError):
            yield Check("webhook", FAIL, "its host takes no connection", "Start it, or check handoffs.webhook.")
