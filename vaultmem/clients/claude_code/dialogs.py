"""Claude Code's tool calls, and what the user decided about them. The client writes that into a tool's result."""

from collections.abc import Iterator
from typing import Any

from vaultmem.clients.claude_code.hooks import SHELLS, blocks_of, file_of, is_refusal, result_text, text_of
from vaultmem.clients.events import object_in, text_in
from vaultmem.clients.steps import Addition, Answer, Call, Plan, Refusal, TurnStep

_ASKS, _PROPOSES = "AskUserQuestion", "ExitPlanMode"
_BEFORE_REASON = "the user said:"
_AFTER_REASON = "\n\nNote: The user's next message may contain"
"""Advice to the model, which some versions append."""


def call_of(block: dict[str, Any]) -> Call:
    tool = str(block.get("name"))
    return Call(tool, file_of(block), changes=tool != "Read", is_command=tool in SHELLS)


def plan_in(block: dict[str, Any]) -> str:
    return text_in(object_in(block, "input"), "plan") if block.get("name") == _PROPOSES else ""


def decisions_in(record: dict[str, Any], calls: dict[str, dict[str, Any]]) -> Iterator[TurnStep]:
    """`calls` are the turn's that have no result yet, by id. Those that this record answers are taken out."""
    blocks, details = blocks_of(record), object_in(record, "toolUseResult")
    for result in blocks:
        if not (call := calls.pop(text_in(result, "tool_use_id"), None)):
            continue
        if result.get("is_error"):
            yield from _refusals(record, result, call)
        elif call.get("name") == _ASKS:
            yield from _answers(details)
        elif call.get("name") == _PROPOSES:
            yield Plan(text_in(details, "plan") or plan_in(call), is_approved=True)
            if comment := text_of(blocks):
                yield Addition(comment)


def _refusals(record: dict[str, Any], result: dict[str, Any], call: dict[str, Any]) -> Iterator[Refusal]:
    text = result_text(result)
    if is_refusal(record, result):
        reason = text_in(record, "userFeedback") or text.partition(_BEFORE_REASON)[2].partition(_AFTER_REASON)[0]
        yield Refusal(call_of(call), reason.strip(), is_of_plan=call.get("name") == _PROPOSES)


def _answers(details: dict[str, Any]) -> Iterator[Answer]:
    answers, annotations = object_in(details, "answers"), object_in(details, "annotations")
    for question in answers:
        parts = text_in(answers, question), text_in(object_in(annotations, question), "notes")
        if any(parts):
            yield Answer(question, ", ".join(filter(None, parts)))
