"""The hooks of a machine with no clone. What they write is queued first, so a server that is down loses nothing."""

from __future__ import annotations

import shlex
from contextlib import suppress
from functools import cached_property, partial

from vaultmem.agents.hooks import HYBRID_SECONDS, NEW_LESSON_CHARS, Hook, fit_to_bytes, run_with_timeout
from vaultmem.base.errors import ServerUnavailable, VaultError
from vaultmem.remote.link import SENDING_EVENTS, Link

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from vaultmem.vault.clients import Client, Workplaces

_CALL_SECONDS = 5.0
_CATCH_UP_SECONDS = 3.0


class RemoteHook(Hook):
    """One run of a hook, against a server."""

    def __init__(self, client: Client, event_name: str, link: Link, project: str | None) -> None:
        super().__init__(client, event_name, link.place, None, project, sync=False)
        self._link = link

    def _ask(self, operation: str, arguments: dict[str, Any], timeout: float = _CALL_SECONDS) -> Any:
        return self._link.ask(operation, arguments | {"project": self._project}, timeout)

    @cached_property
    def _workplaces(self) -> Workplaces:
        return self._link.workplaces(HYBRID_SECONDS)

    def _place_options(self) -> list[str]:
        return self._link.options

    def _problem(self, why: str) -> str:
        return (
            f"The team's memory (vaultmem) is not working: {why[:500].rstrip('.')}. Turns are kept, and sent once it "
            f"works. Tell the user to run `vaultmem doctor --server {shlex.quote(self._link.url)}`."
        )

    def _text_after_failure(self, why: str) -> str:
        """Each prompt is told, since a server can go down in the middle of a session."""
        if self._event_name == "session-start":
            return self._problem(why)
        if self._event_name == "prompt":
            return f"{super()._text_after_failure(why)}\n{self._problem(why)}"
        return ""

    def _note_lessons(self) -> None:
        self._conversation.save_known_lessons(self._ask("hook_news", {"known": [], "budget": 0}).given)

    def _context(self, without: list[str], limit: int) -> Any:
        notice = self._catch_up() + self._waiting_memories() if self._event_name == "session-start" else ""
        room = limit - len(notice.encode(errors="replace"))
        context = fit_to_bytes(lambda budget: self._ask("context", {"budget": budget, "without": without}), None, room)
        context.text += notice
        return context

    def _waiting_memories(self) -> str:
        from vaultmem.remote.capturing import waiting_memories

        notice = self._project and waiting_memories(self._workplaces, self._project)
        return f"\n\n{notice}" if notice else ""

    def _catch_up(self) -> str:
        """Send what earlier sessions left. Gives a notice if capture still fails, which the server cannot know."""
        with suppress(VaultError, TimeoutError):
            run_with_timeout(_CATCH_UP_SECONDS, self._send_waiting)
        reasons = [why for event, (_, why) in self._record.failures().items() if event in SENDING_EVENTS]
        return f"\n\n{self._problem(reasons[0])}" if reasons else ""

    def _new_lessons(self) -> str:
        """If the server was down at the start, all lessons are new."""
        known = self._conversation.known_lessons()
        news = self._ask("hook_news", {"known": known, "budget": NEW_LESSON_CHARS}, HYBRID_SECONDS)
        if news.given != known:
            self._conversation.save_known_lessons(news.given)
        return str(news.text)

    def _recall(self, arguments: dict[str, Any]) -> Any:
        """If the server's model is slow, keywords alone answer."""
        try:
            return self._ask("recall", arguments, HYBRID_SECONDS)
        except ServerUnavailable as error:
            if not isinstance(error.__cause__, TimeoutError):
                raise
        return self._ask("recall", arguments | {"mode": "keyword"}, HYBRID_SECONDS)

    def _send_waiting(self) -> None:
        self._link.send_waiting(_CALL_SECONDS)

    def _capture(self) -> None:
        from vaultmem.agents.capturing import capture_with
        from vaultmem.remote.capturing import queue_turns

        event, workplaces = self._event, self._workplaces
        queue = partial(queue_turns, self._link, workplaces, self._pinned, event.transcript, self._folder)
        capture_with(queue, self._client, event)
        if self._event_name != "session-end":
            self._send_waiting()

    def _end(self) -> None:
        super()._end()
        self._send_waiting()

    def _log_end(self) -> None:
        from vaultmem.remote.queue import WriteQueue

        ending = {"client": self._client.name, "session": self._event.session, "project": self._project}
        WriteQueue(self._link.place).add("hook_end", ending)
