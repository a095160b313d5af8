"""What runs at each of a coding client's events. A hook never blocks or breaks the client.

The prompt hook runs before every prompt, so this module imports next to nothing.
"""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from vaultmem.agents.conversation import ConversationRecord, remove_old_records
from vaultmem.base.errors import InvalidInput, VaultError
from vaultmem.base.failures import HookRecord
from vaultmem.base.places import INSIDE_CHAT
from vaultmem.watcher.client import ask

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from vaultmem import Vault
    from vaultmem.vault.clients import Client, Event, Workplaces

_TIMEOUTS = {"prompt": 5.0, "session-start": 10.0, "subagent-start": 10.0}
_DEFAULT_TIMEOUT = 20.0
HYBRID_SECONDS = 2.0
"""How long a prompt waits for the embedding model."""
_LIMIT_BYTES = 10_000
"""The most that a hook may print. Claude Code takes 10,000 UTF-16 units and Codex 10,000 bytes. This suits both."""
_HEADER_BYTES = 200
"""Room for the lines that state the time and the mode of search."""
NEW_LESSON_CHARS = 1500
_IDLE_SECONDS = 1800
_NOT_FOR_SUBAGENTS = ("notices", "hot", "last_work", "others", "tasks", "log", "guide")
"""The sections of the context that serve the agent who talks to the user. A sub-agent has one task, and needs none."""
_NO_PERSON_BLOCK = "Your long-term memory of this person cannot be reached right now. Do not guess what it holds."
"""It names no cause, since the person may be a stranger."""
_NO_CONVERSATION = "(none)"
"""An assistant has its conversation's last turns itself. Under this id, a person's block repeats none."""
_NOT_OURS = object()
"""What handling gives if another client has run this one's hook."""


class Hook:
    """One run of a hook."""

    _event: Event
    _folder: str
    """Where the session began, wherever the agent has gone since."""
    _is_for_person = False

    def __init__(
        self, client: Client, event_name: str, root: Path, operator: str | None, project: str | None, *, sync: bool
    ) -> None:
        self._client = client
        self._event_name = event_name
        self._root = root
        self._operator = operator
        self._project = self._pinned = project
        self._sync = sync
        self._record = HookRecord(root)

    def run(self, read_stdin: Callable[[], bytes]) -> str:
        """Handle the event, and return what to print. A failure is recorded for `doctor`, and never raised."""
        if os.environ.get(INSIDE_CHAT):
            return ""
        timeout = _TIMEOUTS.get(self._event_name, _DEFAULT_TIMEOUT)
        try:
            text = run_with_timeout(timeout, lambda: self._handle(read_stdin()))
            if text is _NOT_OURS:
                return ""
            self._record.worked(self._event_name)
        except BaseException as error:
            why = str(error) if isinstance(error, VaultError | OSError) else repr(error)
            self._record.failed(self._event_name, why)
            text = _NO_PERSON_BLOCK if self._is_for_person else self._text_after_failure(why)
        if not text:
            return ""
        return self._client.events.reply(self._event_name, text)

    def _text_after_failure(self, why: str) -> str:
        if self._event_name == "session-start":
            return f"The team's memory (vaultmem) is not working: {why[:500]} Tell the user to run `vaultmem doctor`."
        if self._event_name == "prompt":
            return time.strftime("It is %A %Y-%m-%d, %H:%M %Z.")
        return ""

    def _handle(self, stdin: bytes) -> object:
        payload = None
        with suppress(ValueError):
            payload = json.loads(stdin)
        if not payload or not isinstance(payload, dict):
            cure = f"Run `vaultmem connect {self._client.name}` again."
            raise InvalidInput(f"the client's JSON object was not on stdin. {cure}")
        if not (event := self._client.events.read(payload)):
            return _NOT_OURS
        self._event = event
        if event.person:
            self._is_for_person = True
            for_person = self._person_block if self._event_name == "prompt" else self._keep_for_person
            return for_person()
        self._folder = self._client.events.project_folder(event.folder) or os.getcwd()
        if self._event_name in ("session-start", "subagent-start", "prompt"):
            is_start = self._event_name == "session-start"
            self._project = self._conversation.project_in(self._folder, self._find_project, anew=is_start)
            self._project = self._pinned or self._project
        elif not self._is_captured():
            return None
        handlers = {
            "session-start": self._start,
            "subagent-start": self._brief,
            "prompt": self._prompt,
            "session-end": self._end,
        }
        handler = handlers.get(self._event_name, self._capture)
        return handler()

    @cached_property
    def _opened(self) -> Vault:
        from vaultmem import open_vault
        from vaultmem.base.limits import FOR_HOOK

        return open_vault(self._root).view(self._operator, embed_budget=FOR_HOOK)

    @property
    def _vault(self) -> Vault:
        return self._opened.view(project=self._project)

    @cached_property
    def _workplaces(self) -> Workplaces:
        return self._opened.workplaces()

    def _find_project(self) -> str | None:
        return self._workplaces.refresh(self._workplaces.at(self._folder))

    def _is_captured(self) -> bool:
        return self._workplaces.is_connected(self._workplaces.at(self._folder))

    def _capture_notice(self) -> str:
        """For a new conversation in a repository that nobody has connected, or excluded."""
        workplace, event = self._workplaces.at(self._folder), self._event
        is_settled = workplace.connections or self._workplaces.excludes(workplace)
        if event.is_resumed or event.follows_compaction or is_settled or workplace.repository.folder == Path.home():
            return ""
        import shlex

        command = shlex.join(["vaultmem", "connect", self._client.name, "--no-hooks", *self._place_options()])
        return (
            "\n\nThis repository is not being captured: the team sees none of its turns. "
            f"If the user wants that, they can run `{command}` here. Do not run it unasked."
        )

    def _place_options(self) -> list[str]:
        return ["--vault", str(self._root)]

    @cached_property
    def _conversation(self) -> ConversationRecord:
        return ConversationRecord(self._record.folder, self._client.name, self._event.session)

    def _start(self) -> str:
        """The opening context. A conversation that is resumed still has the earlier one, and gets only what is new."""
        self._record.started(self._client.name, self._workplaces.at(self._event.folder).repository.main)
        self._ensure_watcher()
        if self._event.follows_compaction:
            self._conversation.reset_after_compaction()
        remove_old_records(self._record.folder)
        self._note_lessons()
        given = self._conversation.marks() if self._event.is_resumed else []
        notice = self._capture_notice()
        context = self._context(given, _LIMIT_BYTES - len(notice.encode(errors="replace")))
        self._conversation.add_marks(list(context.given))
        return str(context.text) + notice

    def _brief(self) -> str:
        """What a sub-agent starts with: the lessons, and the project's brief."""
        return str(self._context([f"section:{name}" for name in _NOT_FOR_SUBAGENTS], _LIMIT_BYTES).text)

    def _note_lessons(self) -> None:
        """Count the lessons that are there now as given."""
        self._conversation.save_lesson_names(self._root / self._vault.settings.folders.lessons)

    def _context(self, without: list[str], limit: int) -> Any:
        budget = min(self._vault.settings.budgets.context, limit)
        return fit_to_bytes(lambda budget: self._vault.context(budget, without=without), budget, limit)

    def _ensure_watcher(self) -> None:
        """Have the watcher sync now, or start one."""
        if self._sync and not ask(self._root, "sync_now", {}, timeout=1):
            from vaultmem.watcher.control import spawn_watcher

            spawn_watcher(self._vault.path, self._operator, "--sync", f"--idle-exit={_IDLE_SECONDS}")

    def _prompt(self) -> str:
        """The time, any new lessons, and what is relevant to the prompt."""
        context = f"{self._start()}\n\n" if self._event.follows_compaction else ""
        arguments = {
            "query": self._event.prompt,
            "before": self._event.previous_prompt,
            "without": self._conversation.marks(),
        }
        new_lessons = self._new_lessons()
        room = _LIMIT_BYTES - _HEADER_BYTES - len(new_lessons.encode())
        found = fit_to_bytes(lambda budget: self._recall({**arguments, "budget": budget}), None, room)
        self._conversation.add_marks(found.given)
        header = f"It is {found.now}.{new_lessons}"
        if found.text and found.mode != "hybrid":
            header += f"\nMemory was searched in {found.mode} mode only."
        return f"{context}{header}\n{found.text}".strip()

    def _new_lessons(self) -> str:
        """The lessons that came after the context. The first pull ends later, and a conversation may last for days."""
        names = self._conversation.take_new_lesson_names()
        if not names:
            return ""
        return self._vault.lesson_news(names, NEW_LESSON_CHARS)

    def _recall(self, arguments: dict[str, Any]) -> Any:
        """Recall through the watcher, or else in this process. If the model is slow, keywords alone answer."""
        caller = {"operator": self._operator, "project": self._project, "is_hook": True}
        started = time.monotonic()
        if found := ask(self._root, "recall", arguments, timeout=HYBRID_SECONDS, **caller):
            return found
        watcher_timed_out = time.monotonic() - started >= HYBRID_SECONDS
        if not watcher_timed_out:
            self._ensure_watcher()
            if found := self._recall_in_time(arguments):
                return found
        return self._vault.recall(**arguments, mode="keyword")

    def _recall_in_time(self, arguments: dict[str, Any]) -> Any:
        """Hybrid recall in this process, or None if it is too slow.

        A hook ends before a request to an endpoint times out, so the hooks keep their own record of one that hangs.
        """
        from vaultmem.base.outages import Outage

        outage = Outage("hook", str(self._root), self._vault.machine_settings.embedding.url)
        if outage.recent():
            return None
        try:
            return run_with_timeout(HYBRID_SECONDS, lambda: self._vault.recall(**arguments))
        except TimeoutError:
            if self._vault.settings.model.provider == "openai":
                outage.remember("too slow for a prompt")
            return None

    def _person_block(self) -> str:
        arguments = {"query": self._event.prompt, "person": self._event.person, "conversation": _NO_CONVERSATION}
        return str(self._recall(arguments).text)

    def _keep_for_person(self) -> None:
        """An assistant has no transcript to catch up from, so its writes are queued before they are tried."""
        from vaultmem.remote.queue import WriteQueue

        for operation, arguments in self._event.writes:
            WriteQueue(self._root).add(operation, arguments | {"person": self._event.person})
        if self._event_name == "session-start":
            self._ensure_watcher()
        self._send_waiting()

    def _send_waiting(self) -> None:
        from vaultmem.remote.queue import WriteQueue
        from vaultmem.vault.operations import OPERATIONS

        operations = {operation.name: operation for operation in OPERATIONS}
        WriteQueue(self._root).deliver(lambda name, arguments: operations[name].call(self._vault, arguments))

    def _capture(self) -> None:
        from vaultmem.agents.capturing import capture_turns

        capture_turns(self._vault, self._client, self._event, self._folder)

    def _end(self) -> None:
        """Capture the last turns, and log the session."""
        self._capture()
        workplace = self._workplaces.at(self._folder)
        self._project = self._pinned or self._workplaces.project(workplace)
        if not workplace.is_excluded(self._workplaces.excluded, self._project):
            self._log_end()

    def _log_end(self) -> None:
        self._vault.hook_calls.end(self._client.name, self._event.session)


def run_with_timeout(seconds: float, work: Callable[[], Any]) -> Any:
    """Call `work` on a thread. Raises TimeoutError, and leaves that thread running: all our work is safe to kill."""
    results: list[Any] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    if errors:
        raise errors[0]
    if not results:
        raise TimeoutError(f"it took more than {seconds:g} s")
    return results[0]


def fit_to_bytes(make: Callable[[int | None], Any], budget: int | None, limit: int) -> Any:
    """Call `make` with ever smaller budgets until its text fits. A budget counts characters, and `limit` bytes."""
    while True:
        result = make(budget)
        size = len(result.text.encode(errors="replace"))
        is_uncuttable = budget is not None and len(result.text) > budget  # Pinned lessons are never cut.
        if size <= limit or is_uncuttable:
            return result
        budget = len(result.text) * limit // size - 50
