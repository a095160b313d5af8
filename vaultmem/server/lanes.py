"""Each vault's own threads and queues, so that its trouble holds up no other vault."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from anyio import CancelScope, CapacityLimiter, to_thread
from starlette.types import Receive

from vaultmem.base.errors import Busy
from vaultmem.base.settings.schema import ServerSettings
from vaultmem.vault.operations import Arguments, Operation

Result = TypeVar("Result")

_MAY_CHAT = frozenset({"ask", "reply", "reflect", "distill"})
_SYNC_THREADS = 64  # They only wait, and all that wait share one push.
_POLL_THREADS = 2  # Anybody can poll a chat box, and must not take the threads of those who have a token.


class QueueFull(Busy):
    """The call was not run, since too many wait before it."""


class ClientGone(Busy):
    """The call was not run, since nobody waits for its answer."""


class Lane:
    """Some threads, and a queue for them. Only the event loop may use it."""

    def __init__(self, threads: int, queue: int) -> None:
        self._threads = CapacityLimiter(threads)
        self._room = threads + queue
        self.calls = 0
        """Those that run, and those that wait."""

    async def run(self, work: Callable[[], Result], receive: Receive) -> Result:
        """Work that has begun is always finished. `receive` is that of a request whose body has been read."""
        if self.calls >= self._room:
            raise QueueFull("the queue is full.")
        with CancelScope() as waiting:  # run_sync can be cancelled only until it has a thread.
            watching = asyncio.create_task(_cancel_on_disconnect(waiting, receive))
            self.calls += 1
            try:
                return await to_thread.run_sync(work, limiter=self._threads)
            finally:
                self.calls -= 1
                watching.cancel()
        raise ClientGone("the client left before its call began.")


async def _cancel_on_disconnect(waiting: CancelScope, receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    waiting.cancel()


def new_lanes(settings: ServerSettings) -> dict[str, Lane]:
    """One vault's lanes. With its chat model or its remote hung, it can still be searched and monitored."""
    threads = {"chat": settings.chat_threads, "sync": _SYNC_THREADS, "other": settings.threads, "metrics": 1}
    threads["conversation"] = _POLL_THREADS
    return {name: Lane(count, settings.queue) for name, count in threads.items()}


def lane_of(operation: Operation, arguments: Arguments) -> str:
    if operation.name in _MAY_CHAT:
        return "chat"
    if operation.name == "conversation":
        return "conversation"
    return "sync" if operation.name == "sync" or arguments.get("sync") else "other"
