"""An operation's parameters as MCP and HTTP declare them. They are read from its method's signature."""

import inspect
import typing
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from vaultmem.search import filters
from vaultmem.vault.operations import Operation
from vaultmem.writing.change import WriteOptions
from vaultmem.writing.frontmatter import Value

# The modules of the methods import these only for the type checker, to start fast.
_TYPES = {**vars(filters), "Value": Value, "Mapping": Mapping, "WriteOptions": WriteOptions}
_MEANINGS = {
    "path": "Or a note's name",
    "note_write.path": "From the vault's root, such as wiki/Hosting.md",
    "note_delete.path": "From the vault's root",
    "note": "A path, name or [[wikilink]]",
    "if_version": "As read gave it",
    "under": "A heading",
    "lines": "A range such as 10-20",
    "mode": "hybrid, keyword or vector",
    "recall.mode": "hybrid or keyword",
    "kind": "Such as decision, task, lesson or session",
    "note_new.kind": "decision, task, client, project, server, standard, source or note",
    "fact_set.kind": "fact, preference for explicit feedback, or withdrawn to end one",
    "where": 'Such as ["owner=ana", "status!=done", "due<today"]',
    "since": "YYYY-MM-DD, or words such as last week",
    "about": "A note or project. A client brings its projects",
    "by": "An operator",
    "open": "Leave out what is done or superseded",
    "checkboxes": "Also `- [ ]` lines",
    "sort": "A property. -date is newest first",
    "supersedes": "The note that it replaces",
    "properties": "Such as owner, due, applies_when and paths",
    "to": "A new path, or a folder that ends in /",
    "keep": "note, copy or both",
    "before": "The message before this one, for a short follow-up",
    "ask.before": "Their earlier messages, oldest first",
    "applies_when": "What someone would type when they need it. Always give it",
    "lesson_add.paths": "Globs of files that it is about",
    "commands": "Globs of commands to stop once, such as git push*--force*",
    "expires": "YYYY-MM-DD",
    "pin": "Never cut it from the opening context",
    "budget": "At most this many characters",
    "topic": "A short name for the work",
    "handoff_answer.person": "Whom it is for, if several asked",
    "hold": "Keep the asker's conversation from the bot, until it is released",
    "handoff_answer.question": "Your own wording, by which a published answer is found",
    "rule": "The rule, in one sentence",
    "why": "What went wrong without it",
    "retract.why": "The reason",
    "session_show.source": "A thread's short id, or a turn's id",
    "how": "When and how to apply it",
    "person": "The id that you know the person by",
    "role": "user for what the person said, assistant for a reply",
    "sync": "Also push it to the team now",
    "request_id": "A write with an id is stored once, however often it is retried",
}


def description_of(operation: Operation) -> str:
    return " ".join((operation.method.__doc__ or "").split())


def parameters_of(operation: Operation, *, for_one_person: bool = False) -> list[inspect.Parameter]:
    """What a caller may send. `mask` is not among them: these doors cannot turn masking off.

    A caller who is limited to one person need not name them.
    """
    result_type = operation.result_type
    types = typing.get_type_hints(operation.method, localns=_TYPES | {result_type.__name__: result_type})
    declared: list[tuple[str, Any, Any]] = [(name, str, inspect.Parameter.empty) for name in operation.owners]
    for name, parameter in operation.signature.parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            declared += [("sync", bool, False), ("request_id", str | None, None)]
        else:
            declared.append((name, types[name], parameter.default))

    parameters = []
    for name, kind, default in declared:
        meaning = _MEANINGS.get(f"{operation.name}.{name}") or _MEANINGS.get(name)
        if name == "person" and for_one_person:
            kind, default, meaning = str | None, None, "Leave it out if you are limited to one person"
        annotation: Any = Annotated[kind, Field(description=meaning)]
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        )
    return parameters
