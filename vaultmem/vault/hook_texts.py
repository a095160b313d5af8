"""The texts that hooks put before a model, cut to a client's limit and given in time."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from vaultmem.base.errors import InvalidInput
from vaultmem.base.timeouts import run_with_timeout

if TYPE_CHECKING:  # The prompt hook imports this module for its result, and must stay quick.
    from vaultmem.base.results import Context
    from vaultmem.base.search_results import Recall
    from vaultmem.prompts.news import News
    from vaultmem.prompts.recall import RecallRequest
    from vaultmem.writing.workspace import Workspace

    Recaller = Callable[[RecallRequest], Recall]

_HYBRID_SECONDS = 2.0
"""How long a prompt waits for the embedding model."""
_HEADER_BYTES = 200
"""Room for the lines that state the time and the mode of search."""
_LEAST_BYTES = 1000
_NO_CONVERSATION = "(none)"
"""An assistant has its conversation's last turns itself. Under this id, a person's block repeats none."""

Block = TypeVar("Block", "Context", "Recall")


@dataclass(frozen=True)
class HookText:
    """What a hook puts before the model."""

    text: str
    given: tuple[str, ...]
    """A mark for each item in the text, so that the conversation is not told it again."""
    standing: tuple[str, ...]
    """A mark for each lesson, decision and teammate's hot topic that holds, by which a later prompt tells the news."""
    mode: str | None = None
    """As for a search, if there was one."""


def opening_text(workspace: Workspace, context: Callable[[int | None], Context], limit: int) -> HookText:
    from vaultmem.prompts.news import standing_in
    from vaultmem.prompts.sources import Sources

    standing = standing_in(Sources(workspace))  # First, so that what arrives meanwhile is news later.
    fitted = _fit_to_bytes(context, min(workspace.settings.budgets.context, limit), limit)
    return HookText(fitted.text, fitted.given, tuple(standing))


def prompt_request(workspace: Workspace, prompt: str, earlier: Mapping[str, Any] | None) -> RecallRequest:
    """Raises InvalidInput."""
    from vaultmem.prompts.recall import RecallRequest
    from vaultmem.search.novelty import Conversation

    conversation = Conversation.of(earlier or {})
    before = next((text for text in reversed(conversation.prompts) if text != prompt), "")
    return RecallRequest(prompt, before, workspace.settings.budgets.recall, "hybrid", conversation)


def prompt_text(workspace: Workspace, request: RecallRequest, recall: Recaller, news: News, limit: int) -> HookText:
    """The time, the news, and what recall finds in the room that is left."""
    room = limit - _HEADER_BYTES - len(news.text.encode(errors="replace"))

    def within(budget: int | None) -> Recall:
        return _in_time(workspace, request._replace(budget=budget or request.budget), recall)

    found = _fit_to_bytes(within, None, room)
    header = f"It is {found.now}.{news.text}"
    if found.text and found.mode != "hybrid":
        header += f"\nMemory was searched in {found.mode} mode only."
    return HookText(f"{header}\n{found.text}".strip(), found.given, news.standing, found.mode)


def person_text(workspace: Workspace, request: RecallRequest, recall: Callable[..., Recall]) -> HookText:
    found = _in_time(workspace, request, partial(recall, conversation=_NO_CONVERSATION))
    return HookText(found.text, (), (), found.mode)


def _in_time(workspace: Workspace, request: RecallRequest, recall: Recaller) -> Recall:
    """Hybrid recall, or by keywords if that is too slow.

    A hook ends before a request to an endpoint times out, so hooks keep their own record of one that hangs.
    """
    from vaultmem.base.retries import Outage

    outage = Outage("hook", str(workspace.tree.root), workspace.machine.embedding.url)
    if not outage.recent():
        try:
            return run_with_timeout(_HYBRID_SECONDS, partial(recall, request))
        except TimeoutError:
            if workspace.settings.model.provider == "openai":
                outage.remember("too slow for a prompt")
    return recall(request._replace(mode="keyword"))


def _fit_to_bytes(make: Callable[[int | None], Block], budget: int | None, limit: int) -> Block:
    """Call `make` with ever smaller budgets until its text fits. A budget counts characters, and `limit` bytes."""
    if limit < _LEAST_BYTES:
        raise InvalidInput("the limit leaves no room for a text.", "Raise it.")
    while True:
        result = make(budget)
        size = len(result.text.encode(errors="replace"))
        is_uncuttable = budget is not None and len(result.text) > budget  # Pinned lessons are never cut.
        if size <= limit or is_uncuttable:
            return result
        budget = len(result.text) * limit // size - 50
