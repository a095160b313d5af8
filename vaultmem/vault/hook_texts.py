"""The texts that hooks put before a model, cut to a client's limit and given in time."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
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
_HEADER_BYTES = 700
"""Room for the lines that state the time and the mode of search, and that ask for a lesson."""
_LEAST_BYTES = 1000
_NO_CONVERSATION = "(none)"
"""An assistant has its conversation's last turns itself. Under this id, a person's block repeats none."""

Block = TypeVar("Block", "Context", "Recall")


@dataclass(frozen=True)
class Given:
    """A file that a hook's text draws on."""

    path: str
    why: str
    paths: tuple[str, ...] = ()
    """Those of a project's lesson. Only the hook can see whether they still match a file."""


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
    told: tuple[Given, ...] = ()


def told_of(workspace: Workspace, reasons: Mapping[str, str], used: Collection[str] = ()) -> tuple[Given, ...]:
    """`reasons` says why each file was given. The lessons among those that were `used` are counted."""
    from vaultmem.base.layout import below
    from vaultmem.memory.usage import count_use
    from vaultmem.notes.policy import projects_of
    from vaultmem.notes.reader import Reader
    from vaultmem.notes.triggers import paths_of

    lessons = [path for path in reasons if below(path, workspace.layout.folders.lessons)]
    count_use(workspace, (path for path in lessons if path in used))
    paths = {note.path: tuple(paths_of(note)) for note in Reader(workspace.tree).each(lessons) if projects_of(note)}
    return tuple(Given(path, why, paths.get(path, ())) for path, why in reasons.items())


def opening_text(workspace: Workspace, context: Callable[[int | None], Context], limit: int) -> HookText:
    from vaultmem.prompts.news import standing_in
    from vaultmem.prompts.sources import Sources

    standing = standing_in(Sources(workspace))  # First, so that what arrives meanwhile is news later.
    fitted = _fit_to_bytes(context, min(workspace.settings.budgets.context, limit), limit)
    told = told_of(workspace, dict.fromkeys(fitted.paths, "in the opening context"))
    return HookText(fitted.text, fitted.given, tuple(standing), told=told)


def prompt_request(workspace: Workspace, prompt: str, earlier: Mapping[str, Any] | None) -> RecallRequest:
    """Raises InvalidInput."""
    from vaultmem.prompts.recall import RecallRequest
    from vaultmem.search.novelty import Conversation

    conversation = Conversation.of(earlier or {})
    before = next((text for text in reversed(conversation.prompts) if text != prompt), "")
    return RecallRequest(prompt, before, workspace.settings.budgets.recall, "hybrid", conversation)


def prompt_text(
    workspace: Workspace,
    request: RecallRequest,
    recall: Callable[..., Recall],
    news: News,
    limit: int,
    without: Sequence[str],
) -> HookText:
    """The time, the news, what recall finds in the room that is left, and after a correction a line that asks."""
    from vaultmem.base.search_results import STILL_BUILDING
    from vaultmem.prompts.asking import ask_after

    room = limit - _HEADER_BYTES - len(news.text.encode(errors="replace"))

    def within(budget: int | None) -> Recall:
        return _in_time(workspace, request._replace(budget=budget or request.budget), partial(recall, without=without))

    found = _fit_to_bytes(within, None, room)
    header = f"It is {found.now}.{news.text}"
    if STILL_BUILDING in found.warnings:
        header += f"\nOf the team's memory, {STILL_BUILDING}"
    elif found.text and found.mode != "hybrid":
        header += f"\nMemory was searched in {found.mode} mode only."
    ask = ask_after(request.texts[0], request.earlier, found, without)
    quoted = [hit.path for hit in found.hits if not hit.thread]
    reasons = dict.fromkeys(news.paths, "new since the conversation began")
    reasons |= {pointer.path: "pointed to for the prompt" for pointer in found.pointers}
    reasons |= dict.fromkeys(quoted, "quoted for the prompt")
    threads = (Given(thread.path, f"past work for the prompt, id {thread.id}") for thread in found.threads)
    told = (*told_of(workspace, reasons, quoted), *threads)
    text = "\n".join(filter(None, (header, found.text, ask.line)))
    return HookText(text.strip(), (*found.given, *ask.marks), news.standing, found.mode, told)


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
