"""The steps of `connect`, from a machine with no vault to an agent that knows something, and back again."""

import os
import sys
from dataclasses import replace
from pathlib import Path

from vaultmem.backends.proxy import vault_behind
from vaultmem.base.errors import InvalidInput, NotFound, Refused, StorageFailed, VaultError
from vaultmem.base.git import Git
from vaultmem.base.places import VAULT_FILE, cache_dir, config_dir, expanded, named_vault, private_dir
from vaultmem.base.settings.editing import remember_operator
from vaultmem.base.settings.loading import load_machine_settings
from vaultmem.base.wording import counted, listed
from vaultmem.cli.command import Call
from vaultmem.cli.terminal import can_ask, user_agrees, user_answers
from vaultmem.clients import connections
from vaultmem.clients.connected import load_connections
from vaultmem.clients.connections import ConnectReport, Target
from vaultmem.clients.protocol import Client
from vaultmem.clients.workplace import Workplace

_NEW_VAULT = "~/team-memory"
_CLONE_SECONDS = 1800
_SHOWN_LINES = 25
_ONLY_LIGHT = "a light install cannot search a vault on this machine by meaning. Run `scripts/run --full --version`."
_NOT_WITH_A_SERVER = (
    "With a server, this repository's own docs, decision records and commits are not searched, and its rule files are "
    "no triggers. That needs a clone of the vault on this machine."
)


def connect(call: Call, client: Client) -> ConnectReport:
    asks = can_ask() and not call.json
    is_for_one = not call.user and not client.settings.TRAITS.is_for_people
    if is_for_one:
        connections.check_is_a_project(Workplace(Path.cwd()).repository)  # Before any vault is made.
    made = [] if call.server else _provide_vault(call, asks=asks)
    target = call.backend.target(client, call.project)
    target = target._replace(read_only=target.read_only or call.read_only)
    needs_transcripts = asks and not target.token and not target.read_only  # A server shows none.
    question = connections.retention_question(client) if needs_transcripts else None
    report = connections.connect(
        target,
        client,
        user=call.user,
        sync=not call.no_sync,
        keep_transcripts=call.keep_transcripts or bool(question and user_agrees(question)),
        hooks=not call.no_hooks,
        learn=call.learn,
    )
    if not target.token:
        remember_operator(Path(target.place), target.operator, was_chosen=bool(call.operator))
    unasked = (warning for warning in report.warnings if not (question and "--keep-transcripts" in warning))
    report = replace(report, changed=(*made, *report.changed), warnings=tuple(unasked))
    try:
        if is_for_one and not target.read_only and client.settings.TRAITS.has_hooks:
            report = replace(report, notice=f"{report.notice}\n\n{_offer_past(call, asks=asks)}".strip())
        return _with_knowledge(report, call, client, target, is_for_one=is_for_one)
    except VaultError as error:  # The connection stands all the same.
        return replace(report, warnings=(*report.warnings, str(error)))
    except ModuleNotFoundError:
        return replace(report, warnings=(*report.warnings, _ONLY_LIGHT))


def _provide_vault(call: Call, *, asks: bool) -> list[str]:
    """If none is named or near: take this machine's, clone the team's, or make one. Gives a line for what it made."""
    if named_vault(call.vault_path) or load_machine_settings().vault:
        return []
    places = (str(expanded(_NEW_VAULT)), *(each.place for each in load_connections() if not each.token_file))
    known = [place for place in dict.fromkeys(map(os.path.realpath, places)) if Path(place, VAULT_FILE).exists()]
    if not asks and (len(known) > 1 or any(Git(Path(place)).answer("remote") for place in known)):
        cure = f"Name it with --vault. This machine has {listed(known)}."
        raise NotFound("no vault is named, and others may read what goes into one.", cure)
    call.vault_path = next((x for x in known if not asks or user_agrees(f"Connect to the vault {x}?")), None)
    if call.vault_path:
        return []
    url = user_answers("Your team's vault, as a git URL. Leave it empty to make a new one: ") if asks else ""
    folder = expanded((asks and user_answers(f"The folder for it [{_NEW_VAULT}]: ")) or _NEW_VAULT).resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refused(f"{folder} is not empty.", "Make a vault with `vaultmem init DIR`, and name it with --vault DIR.")
    call.vault_path = str(folder)
    return [_make_vault(folder, url, call.operator)]


def _make_vault(folder: Path, url: str, operator: str | None) -> str:
    """A team's repository that is still empty becomes a vault too."""
    from vaultmem import init_vault

    if url:
        print("Cloning…", file=sys.stderr)
        cloned = Git(Path.cwd()).attempt("clone", "--", os.path.expanduser(url), str(folder), timeout=_CLONE_SECONDS)
        if cloned.status:
            cure = "If git needs a password, run `git clone` yourself, and name the folder with --vault."
            raise StorageFailed(f"the vault could not be cloned: {cloned.error}", cure)
        if Git(folder).answer("ls-files") and not (folder / VAULT_FILE).exists():
            cure = f"To make it one, run `vaultmem init {folder}`, and connect with --vault."
            raise InvalidInput(f"that repository is no vault. It was cloned to {folder}.", cure)
    if VAULT_FILE not in init_vault(folder, operator).created:
        return f"{folder}: the team's vault was cloned"
    sharing = "`vaultmem sync`" if url else "`git remote add origin URL` there, and then `vaultmem sync`"
    return f"{folder}: a new vault, on this machine only. To share it: {sharing}"


def _offer_past(call: Call, *, asks: bool) -> str:
    vault = vault_behind(call.backend.call)
    if not (count := vault.capture(dry_run=True).captured if asks else None):
        return "" if asks else "Earlier sessions are not captured, unless you run `vaultmem capture` here."
    turns = f"{counted(count, 'turn')} of earlier sessions"
    if user_agrees(f"This repository has {turns}. Capture them, for all who share the vault to read?"):
        return f"Captured {counted(vault.capture().captured, 'earlier turn')}."
    return f"Left out: {turns}. `vaultmem capture` takes them in."


def _with_knowledge(
    report: ConnectReport, call: Call, client: Client, target: Target, *, is_for_one: bool
) -> ConnectReport:
    """Get ready for the first prompt, and add what the agent will then know."""
    project = call.workplaces().project_for_commands(os.getcwd(), claim=False, anywhere=False) if is_for_one else None
    vault = vault_behind(call.backend.call, project)
    recalls, warnings = _NOT_WITH_A_SERVER if is_for_one else "", report.warnings
    if not target.token:
        found = vault.prepare()
        recalls, warnings = f"With each prompt it can recall {counted(found.notes, 'note')}", warnings + found.warnings
        of_repository = f"{counted(found.docs, 'doc')} and {counted(found.commits, 'commit')}"
        recalls += f", and of this repository {of_repository}." if found.docs or found.commits else "."
    if client.settings.TRAITS.is_for_people:
        return replace(report, warnings=warnings)
    lines = vault.context(without=["section:guide", "section:notices"]).text.strip().splitlines()
    shown = lines[:_SHOWN_LINES] + ["… `vaultmem context` prints all of it."] * (len(lines) > _SHOWN_LINES)
    opening = "\n".join(f"  {line}".rstrip() for line in shown)
    return replace(report, warnings=warnings, knows=f"{client.title} will start with this:\n{opening}\n{recalls}")


def leave() -> ConnectReport:
    """Remove every connection, and end the watchers."""
    from vaultmem.backends.watcher_control import end_background_watchers

    changed, warnings = connections.disconnect_all()
    changed += (f"{root}: its watcher was stopped" for root in end_background_watchers())
    if waiting := list(private_dir().glob("*.waiting/*.json")):
        warnings.append(f"{counted(len(waiting), 'write')} never reached a vault, in {private_dir()}.")
    notice = (
        "No vault was touched. To push what one still holds, run `vaultmem sync --vault DIR`.\n"
        f"You may now delete the program, its cache {cache_dir()} and its settings {config_dir()}."
    )
    return ConnectReport(tuple(changed), notice, tuple(warnings))
