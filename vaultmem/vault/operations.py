"""The one table of operations. Each row names a method of the facade, and says which doors offer it and how.

To add an operation: write its method, give it a row here, and declare its command in cli/commands/.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import vaultmem
from vaultmem.base.errors import StorageFailed

if TYPE_CHECKING:  # A warm call is sent before these load, so that the watcher works meanwhile.
    import inspect

    from vaultmem.vault.facade import Vault

Arguments = dict[str, Any]
"""An operation's arguments by name. `project` may be among those of any."""

OWNERS = ("person", "site")
"""The steps of a path that take an argument of their own name, as in `vault.person(person)`."""


class Operation(NamedTuple):
    name: str
    """Also its tool's name. With slashes for underscores, it is its route."""
    path: str
    """The attributes that lead from a vault to its method."""
    effect: Literal["reads", "adds", "approves", "destroys"]
    scope: str = ""
    """`team`, `person`, `site` or `staff`: the kind of scope without which it is of no use."""
    is_tool: bool = False
    """MCP offers it. Each tool takes room in every prompt, so rare operations have none."""
    is_warm: bool = False
    """A running watcher does it, with its loaded model and index."""
    is_served: bool = True
    """A server offers it."""

    @property
    def needs_consent(self) -> bool:
        """A client must ask its user before it runs the tool."""
        return self.effect in ("approves", "destroys")

    @property
    def owners(self) -> list[str]:
        return [step for step in self.path.split(".") if step in OWNERS]

    @property
    def method(self) -> Callable[..., Any]:
        return _method_at(self.path)

    @property
    def signature(self) -> inspect.Signature:
        """Its method's, without `self`."""
        import inspect

        signature = inspect.signature(self.method)
        return signature.replace(parameters=list(signature.parameters.values())[1:])

    @property
    def result_type(self) -> type:
        return _class_returned_by(self.method)

    def with_request_id(self, arguments: Arguments) -> Arguments:
        """The arguments with an id, if it takes one. The write can then be sent again, and is stored once."""
        if self.effect == "reads" or arguments.get("request_id") or "options" not in self.signature.parameters:
            return arguments
        return arguments | {"request_id": os.urandom(16).hex()}

    def run(self, vault: Vault, arguments: Arguments) -> Any:
        """Call its method. Every backend ends here, so each gives the same result and the same errors."""
        arguments = dict(arguments)
        try:
            vault = vault.view(project=arguments.pop("project", None))
            if arguments.get("person", "") is None:
                arguments["person"] = self._default_person(vault)
            if self.name == "lint":
                arguments["from_root"] = True  # The caller's current folder is not this process's.
            target: Any = vault
            for step in self.path.split("."):
                target = getattr(target, step)
                if step in OWNERS:
                    target = target(arguments.pop(step))
            result = target(**arguments)
        except OSError as error:
            reason = error.strerror if vault.is_scoped else error  # A path may name a person.
            raise StorageFailed(f"the vault cannot be used: {reason}.", "Run `vaultmem doctor`.") from error
        return _masked(result) if self.scope == "team" and vault.is_scoped else result

    def _default_person(self, vault: Vault) -> str | None:
        """The one person in the scopes. But where the team's memory is open too, a plain recall means that."""
        means_team = self.name in ("recall", "distill") and vault.scopes.reaches("team")
        return None if means_team else vault.scopes.sole_person


@cache
def _method_at(path: str) -> Callable[..., Any]:
    """Found by the methods' annotations. Only the classes on the way are imported."""
    *steps, name = path.split(".")
    owner: type = vaultmem.Vault
    for step in steps:
        member = getattr(owner, step)
        owner = _class_returned_by(getattr(member, "fget", member))
    method: Callable[..., Any] = getattr(owner, name)
    return method


def _class_returned_by(function: Callable[..., Any]) -> type:
    annotation = function.__annotations__["return"]
    found: type = getattr(vaultmem, annotation) if isinstance(annotation, str) else annotation
    return found


def _masked(result: Any) -> Any:
    """A result without the secrets that it quotes. A note that was typed in an editor may hold one."""
    from dataclasses import fields, is_dataclass, replace

    from vaultmem.writing.secrets import without_secrets

    if isinstance(result, str):
        return without_secrets(result)
    if is_dataclass(result) and not isinstance(result, type):
        return replace(result, **{field.name: _masked(getattr(result, field.name)) for field in fields(result)})
    if isinstance(result, dict):
        return {name: _masked(value) for name, value in result.items()}
    return type(result)(map(_masked, result)) if type(result) in (list, tuple) else result


_ROWS = (
    Operation("context", "context", "reads", "team", is_tool=True, is_warm=True),
    Operation("recall", "recall", "reads", is_tool=True, is_warm=True),
    Operation("search", "search", "reads", is_tool=True, is_warm=True),
    Operation("read", "read", "reads", is_tool=True, is_warm=True),
    Operation("links", "links", "reads", "team", is_tool=True, is_warm=True),
    Operation("list", "list", "reads", "team", is_tool=True, is_warm=True),
    Operation("activity", "activity", "reads", "team", is_tool=True, is_warm=True),
    Operation("history", "history", "reads", "team", is_tool=True, is_warm=True),
    Operation("status", "status", "reads"),
    Operation("lint", "lint", "reads", "team", is_tool=True, is_warm=True),
    Operation("note_new", "notes.new", "adds", "team", is_tool=True),
    Operation("note_write", "notes.write", "destroys", is_tool=True),
    Operation("note_append", "notes.append", "adds", is_tool=True),
    Operation("note_edit", "notes.edit", "destroys", is_tool=True),
    Operation("note_set", "notes.set", "destroys", "team", is_tool=True),
    Operation("note_move", "notes.move", "destroys", "team", is_tool=True),
    Operation("note_delete", "notes.delete", "destroys"),
    Operation("hot_set", "hot.set", "adds", "team", is_tool=True),
    Operation("hot_clear", "hot.clear", "adds", "team", is_tool=True),
    Operation("hot_show", "hot.show", "reads", "team"),
    Operation("log_add", "log.add", "adds", "team", is_tool=True),
    Operation("log_show", "log.show", "reads", "team"),
    Operation("lesson_add", "lessons.add", "adds", "team", is_tool=True, is_warm=True),
    Operation("lesson_list", "lessons.list", "reads", "team", is_tool=True),
    Operation("lesson_accept", "lessons.accept", "approves", "team", is_tool=True),
    Operation("lesson_retire", "lessons.retire", "destroys", "team", is_tool=True),
    Operation("episode_add", "episodes.add", "adds", "team", is_tool=True),
    Operation("episode_list", "episodes.list", "reads", "team", is_tool=True),
    Operation("reflect", "reflect", "adds", "team", is_tool=True),
    Operation("distill", "distill", "adds", is_tool=True),
    Operation("message_add", "person.messages.add", "adds", "person", is_tool=True),
    Operation("message_list", "person.messages.list", "reads", "person", is_tool=True),
    Operation("message_import", "people.import_text", "adds", "person"),
    Operation("message_expire", "people.expire_messages", "destroys", "person"),
    Operation("fact_set", "person.facts.set", "adds", "person", is_tool=True),
    Operation("fact_list", "person.facts.list", "reads", "person", is_tool=True),
    Operation("fact_forget", "person.facts.forget", "destroys", "person", is_tool=True),
    Operation("person_list", "people.list", "reads", "person"),
    Operation("person_export", "people.export", "reads", "person"),
    Operation("person_merge", "people.merge", "destroys", "person"),
    Operation("person_unmerge", "people.unmerge", "destroys", "person"),
    Operation("person_forget", "person.forget", "destroys", "person", is_tool=True),
    Operation("ask", "site.ask", "adds", "site", is_tool=True, is_warm=True),
    Operation("reply", "site.reply", "adds", "site", is_tool=True, is_warm=True),
    Operation("conversation", "site.conversation", "adds", "site"),
    Operation("site_list", "sites.list", "reads", "site"),
    Operation("site_remove", "site.remove", "destroys", "staff"),
    Operation("handoff_list", "handoffs.list", "reads", "site", is_tool=True),
    Operation("handoff_waiting", "handoffs.waiting", "reads", "staff"),
    Operation("handoff_show", "handoffs.show", "reads", "staff"),
    Operation("handoff_gaps", "handoffs.gaps", "reads", "staff"),
    Operation("handoff_preview", "handoffs.preview", "reads", "staff"),
    Operation("handoff_answer", "handoffs.answer", "destroys", "staff", is_tool=True),
    Operation("handoff_release", "handoffs.release", "adds", "staff", is_tool=True),
    Operation("forget", "forget", "destroys", is_tool=True),
    Operation("retract", "retract", "destroys", "team", is_tool=True),
    Operation("session_show", "sessions.show", "reads", "team", is_tool=True),
    Operation("conflict_list", "conflicts.list", "reads", "team", is_tool=True),
    Operation("conflict_resolve", "conflicts.resolve", "destroys", "team", is_tool=True),
    Operation("sync", "sync", "adds", is_tool=True),
    # What hooks and `connect` ask for.
    Operation("whoami", "whoami", "reads", is_warm=True),
    Operation("hook_start", "hook_start", "reads", "team", is_warm=True),
    Operation("hook_prompt", "hook_prompt", "reads", is_warm=True),
    Operation("hook_triggers", "tool_texts.triggers", "reads", "team", is_warm=True),
    Operation("hook_notes", "tool_texts.notes", "reads", "team", is_warm=True),
    Operation("hook_error", "tool_texts.error", "reads", "team", is_warm=True),
    Operation("hook_unknown", "intake.unknown", "reads", "team"),
    Operation("hook_turns", "intake.turns", "adds", "team"),
    Operation("hook_end", "intake.end", "adds", "team"),
    Operation("hook_fact", "intake.fact", "adds", "person"),
    Operation("hook_import", "intake.import_", "adds", "team"),
    Operation("hook_project", "intake.project", "reads", "team"),
    Operation("hook_claim", "intake.claim", "adds", "team"),
    # These use this machine's files, settings or network.
    Operation("index", "index", "adds", is_served=False),
    Operation("prepare", "prepare", "adds", is_served=False),
    Operation("ingest", "ingest", "adds", is_served=False),
    Operation("site_ingest", "site.ingest", "adds", is_served=False),
    Operation("site_webhook", "site.webhook", "adds", is_served=False),
    Operation("site_widget", "site.widget", "adds", is_served=False),
    Operation("site_schedule", "schedules.set", "adds", is_served=False),
    Operation("backup", "backup", "adds", is_served=False),
    Operation("handoff_notify", "handoffs.notify", "adds", is_served=False),
    Operation("message_import_file", "people.import_file", "adds", is_served=False),
    Operation("summarise", "summarise", "adds", is_served=False),
    Operation("capture", "capture", "adds", is_served=False),
    Operation("lesson_import", "lessons.import_", "adds", is_served=False),
    Operation("learn", "learn", "adds", is_served=False),
    Operation("told", "told", "reads", is_served=False),
    Operation("doctor", "doctor", "adds", is_served=False),
)
OPERATIONS = {operation.name: operation for operation in _ROWS}
TOOLS = {operation.name: operation.needs_consent for operation in _ROWS if operation.is_tool}
"""Each MCP tool, with whether a client must ask its user first."""
