"""The facade's operations, for the doors that are driven by a schema: MCP, HTTP and `open_remote`.

Each is declared once, as a method. Its parameters, description and result type are read from there.
"""

import inspect
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from vaultmem.base import results
from vaultmem.base.results import Context, Recall
from vaultmem.base.wiki_results import Activity, NoteHistory, NoteList
from vaultmem.clients.protocol import ASKED_TOOLS, UNASKED_TOOLS
from vaultmem.clients.sessions import Sessions
from vaultmem.health.checks import CheckReport
from vaultmem.health.status import Status
from vaultmem.learning.material import Learnt
from vaultmem.memory.episodes import Episodes
from vaultmem.memory.hot import HotCache
from vaultmem.memory.lessons import Lessons
from vaultmem.memory.log import Log
from vaultmem.memory.people.facts import Facts
from vaultmem.memory.people.messages import Messages
from vaultmem.memory.people.person import Person
from vaultmem.prompts.tool_results import for_model
from vaultmem.search import filters
from vaultmem.sites.handoffs import Handoffs
from vaultmem.sites.listing import Sites
from vaultmem.sites.site import Site
from vaultmem.sync.conflicts import Conflicts
from vaultmem.sync.report import SyncReport
from vaultmem.vault.facade import Vault
from vaultmem.vault.hook_calls import HookCalls
from vaultmem.vault.people import People
from vaultmem.writing.change import Receipt, WriteOptions
from vaultmem.writing.editor import Notes
from vaultmem.writing.frontmatter import Value
from vaultmem.writing.secrets import without_secrets

Effect = Literal["reads", "adds", "destroys"]

# The facade imports these only for the type checker, to start fast.
_TYPES = {**vars(results), **vars(filters), "Value": Value, "Mapping": Mapping} | {
    kind.__name__: kind
    for kind in (
        Activity,
        CheckReport,
        Context,
        NoteHistory,
        NoteList,
        Learnt,
        Recall,
        Receipt,
        Status,
        SyncReport,
        WriteOptions,
    )
}

_OWNERS: dict[str, Callable[..., object]] = {
    "Vault": lambda vault: vault,
    "WikiMethods": lambda vault: vault,
    "Conflicts": lambda vault: vault.conflicts,
    "HookCalls": lambda vault: vault.hook_calls,
    "Notes": lambda vault: vault.notes,
    "HotCache": lambda vault: vault.hot,
    "Log": lambda vault: vault.log,
    "Lessons": lambda vault: vault.lessons,
    "Sessions": lambda vault: vault.sessions,
    "Episodes": lambda vault: vault.episodes,
    "Site": lambda vault, site: vault.site(site),
    "Sites": lambda vault: vault.sites,
    "Handoffs": lambda vault: vault.handoffs,
    "People": lambda vault: vault.people,
    "Person": lambda vault, person: vault.person(person),
    "Facts": lambda vault, person: vault.person(person).facts,
    "Messages": lambda vault, person: vault.person(person).messages,
}
_MEANINGS = {
    "path": "Or a note's name",
    "note_write.path": "From the vault's root, such as wiki/Hosting.md",
    "note_delete.path": "From the vault's root",
    "note": "A path, name or [[wikilink]]",
    "if_version": "From read, to refuse a changed note",
    "under": "A heading",
    "lines": "A range such as 10-20",
    "mode": "hybrid, keyword or vector",
    "recall.mode": "hybrid or keyword",
    "kind": "Such as decision, task, lesson or session",
    "note_new.kind": "decision, task, client, project, server, standard, source or note",
    "fact_set.kind": "fact or preference",
    "where": 'Such as ["owner=ana", "status!=done", "due<today"]',
    "since": "YYYY-MM-DD, or words such as last week",
    "about": "A note or project. A client brings its projects",
    "by": "An operator",
    "open": "Leave out what is done or superseded",
    "checkboxes": "Also `- [ ]` lines",
    "sort": "A property. -date is newest first",
    "supersedes": "The note that it replaces",
    "properties": "Such as owner, due, and applies_when as in lesson_add",
    "to": "A new path, or a folder that ends in /",
    "keep": "note, copy or both",
    "before": "The message before this one, for a short follow-up",
    "ask.before": "Their earlier messages, oldest first",
    "applies_when": "What someone would type when they need it. Give it: recall finds it by these words",
    "pin": "Never cut it from the opening context",
    "budget": "At most this many characters",
    "topic": "A short name for the work",
    "handoff_answer.person": "Whom it is for, if several asked",
    "rule": "The rule, in one sentence",
    "why": "What went wrong without it",
    "how": "When and how to apply it",
    "person": "The id that you know the person by",
    "role": "user for what the person said, assistant for a reply",
    "sync": "Also push it to the team now",
    "request_id": "A write with an id is stored once, however often it is retried",
}


class Step(NamedTuple):
    """One attribute on the way from a vault to a method. With a parameter it is called, as `person(person)` is."""

    name: str
    parameter: str = ""


class _Trail:
    """A stand-in for a vault, which notes the steps that are taken from it."""

    def __init__(self) -> None:
        self.steps: list[Step] = []

    def __getattr__(self, name: str) -> "_Trail":
        self.steps.append(Step(name))
        return self

    def __call__(self, parameter: str) -> "_Trail":
        self.steps[-1] = Step(self.steps[-1].name, parameter)
        return self


@dataclass(frozen=True)
class Operation:
    """One method of the facade, as a route and a tool."""

    name: str
    method: Callable[..., Any]
    effect: Effect
    needs: str = ""
    """`team`, `person`, `site` or `staff`: the kind of scope without which it is of no use."""
    fixed: Mapping[str, Any] = field(default_factory=dict)
    """Arguments that these doors always give, and no caller can."""
    knows_person: bool = False
    """It is offered to a caller who is limited to one person, and need not name them."""

    @property
    def is_tool(self) -> bool:
        return self.name in UNASKED_TOOLS or self.name in ASKED_TOOLS

    @property
    def needs_consent(self) -> bool:
        return self.name in ASKED_TOOLS

    def for_one_person(self) -> "Operation":
        return replace(self, knows_person=True)

    @property
    def description(self) -> str:
        return " ".join((self.method.__doc__ or "").split())

    @cached_property
    def _hints(self) -> dict[str, Any]:
        return typing.get_type_hints(self.method, localns=_TYPES)

    @property
    def result_type(self) -> Any:
        return self._hints["return"]

    @property
    def _owner(self) -> Callable[..., object]:
        return _OWNERS[self.method.__qualname__.partition(".")[0]]

    @property
    def _owner_names(self) -> list[str]:
        """What picks the object that has the method, such as `person`."""
        return list(inspect.signature(self._owner).parameters)[1:]

    @cached_property
    def path(self) -> tuple[Step, ...]:
        """Where the library has it, such as `person(person).facts.set`."""
        trail = _Trail()
        self._owner(trail, *self._owner_names)
        return (*trail.steps, Step(self.method.__name__))

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        """What a caller may send. `mask` is not among them: these doors cannot turn masking off."""
        declared: list[tuple[str, Any, Any]] = [(name, str, inspect.Parameter.empty) for name in self._owner_names]
        for name, parameter in list(inspect.signature(self.method).parameters.items())[1:]:
            if parameter.kind is parameter.VAR_KEYWORD:
                declared += [("sync", bool, False), ("request_id", str | None, None)]
            elif name not in self.fixed:
                declared.append((name, self._hints[name], parameter.default))
        return [self._parameter(name, kind, default) for name, kind, default in declared]

    def _parameter(self, name: str, kind: Any, default: Any) -> inspect.Parameter:
        description = _MEANINGS.get(f"{self.name}.{name}") or _MEANINGS.get(name)
        if name == "person" and self.knows_person:
            kind, default, description = str | None, None, "Leave it out if you are limited to one person"
        annotation = Annotated[kind, Field(description=description)]
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)

    def call(self, vault: Vault, arguments: dict[str, Any]) -> Any:
        if "person" in arguments and arguments["person"] is None:
            arguments = arguments | {"person": self._default_person(vault)}
        owner = self._owner(vault, *(arguments[name] for name in self._owner_names))
        own = {name: value for name, value in arguments.items() if name not in self._owner_names}
        result = getattr(owner, self.method.__name__)(**own, **self.fixed)
        return _masked(result) if self.needs == "team" else result

    def _default_person(self, vault: Vault) -> str | None:
        """The one person in the scopes. But where the team's memory is open too, a plain recall means that."""
        means_team = self.name in ("recall", "distill") and vault.scopes.reaches("team")
        return None if means_team else vault.scopes.sole_person

    def text_for_model(self, result: object, reword: Callable[[str], str]) -> str:
        """The result as short plain text."""
        return for_model(result, reword)


def _masked(result: Any) -> Any:
    """A result without the secrets that it quotes. A note that was typed in an editor may hold one."""
    if isinstance(result, str):
        return without_secrets(result)
    if is_dataclass(result) and not isinstance(result, type):
        return replace(result, **{field.name: _masked(getattr(result, field.name)) for field in fields(result)})
    if isinstance(result, dict):
        return {name: _masked(value) for name, value in result.items()}
    return type(result)(map(_masked, result)) if type(result) in (list, tuple) else result


OPERATIONS = (
    Operation("context", Vault.context, "reads", "team"),
    Operation("recall", Vault.recall, "reads"),
    Operation("search", Vault.search, "reads"),
    Operation("read", Vault.read, "reads"),
    Operation("links", Vault.links, "reads", "team"),
    Operation("list", Vault.list, "reads", "team"),
    Operation("activity", Vault.activity, "reads", "team"),
    Operation("history", Vault.history, "reads", "team"),
    Operation("status", Vault.status, "reads"),
    Operation("lint", Vault.lint, "reads", "team", fixed={"from_root": True}),
    Operation("note_new", Notes.new, "adds", "team"),
    Operation("note_write", Notes.write, "destroys"),
    Operation("note_append", Notes.append, "adds"),
    Operation("note_edit", Notes.edit, "destroys"),
    Operation("note_set", Notes.set, "destroys", "team"),
    Operation("note_move", Notes.move, "destroys", "team"),
    Operation("note_delete", Notes.delete, "destroys"),
    Operation("hot_set", HotCache.set, "adds", "team"),
    Operation("hot_clear", HotCache.clear, "adds", "team"),
    Operation("hot_show", HotCache.show, "reads", "team"),
    Operation("log_add", Log.add, "adds", "team"),
    Operation("log_show", Log.show, "reads", "team"),
    Operation("lesson_add", Lessons.add, "adds", "team"),
    Operation("lesson_list", Lessons.list, "reads", "team"),
    Operation("lesson_accept", Lessons.accept, "adds", "team"),
    Operation("lesson_retire", Lessons.retire, "destroys", "team"),
    Operation("session_show", Sessions.show, "reads", "team"),
    Operation("episode_add", Episodes.add, "adds", "team"),
    Operation("episode_list", Episodes.list, "reads", "team"),
    Operation("reflect", Vault.reflect, "adds", "team"),
    Operation("distill", Vault.distill, "adds"),
    Operation("message_add", Messages.add, "adds", "person"),
    Operation("message_list", Messages.list, "reads", "person"),
    Operation("message_import", People.import_text, "adds", "person"),
    Operation("message_expire", People.expire_messages, "destroys", "person"),
    Operation("fact_set", Facts.set, "adds", "person"),
    Operation("fact_list", Facts.list, "reads", "person"),
    Operation("fact_forget", Facts.forget, "destroys", "person"),
    Operation("person_list", People.list, "reads", "person"),
    Operation("person_export", People.export, "reads", "person"),
    Operation("person_merge", People.merge, "destroys", "person"),
    Operation("person_unmerge", People.unmerge, "destroys", "person"),
    Operation("person_forget", Person.forget, "destroys", "person"),
    Operation("ask", Site.ask, "adds", "site"),
    Operation("reply", Site.reply, "adds", "site"),
    Operation("site_list", Sites.list, "reads", "site"),
    Operation("site_remove", Site.remove, "destroys", "staff"),
    Operation("handoff_list", Handoffs.list, "reads", "site"),
    Operation("handoff_answer", Handoffs.answer, "destroys", "staff"),
    Operation("handoff_release", Handoffs.release, "adds", "staff"),
    Operation("forget", Vault.forget, "destroys"),
    Operation("conflict_list", Conflicts.list, "reads", "team"),
    Operation("conflict_resolve", Conflicts.resolve, "destroys", "team"),
    Operation("sync", Vault.sync, "adds", fixed={"unattended": True, "dry_run": False}),
    Operation("hook_news", HookCalls.news, "reads", "team"),
    Operation("hook_turns", HookCalls.turns, "adds", "team"),
    Operation("hook_end", HookCalls.end, "adds", "team"),
    Operation("hook_fact", HookCalls.fact, "adds", "person"),
    Operation("hook_import", HookCalls.import_, "adds", "team"),
    Operation("hook_project", HookCalls.project, "reads", "team"),
    Operation("hook_claim", HookCalls.claim, "adds", "team"),
)
SERVED = tuple(operation for operation in OPERATIONS if operation.name != "session_show")
"""What a server offers. `session_show` would read the server's own transcripts."""
