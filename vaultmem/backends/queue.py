"""Writes that a hook has accepted and the vault has not yet. Each is safe to repeat."""

from collections import deque
from pathlib import Path

from vaultmem.backends.backend import Backend
from vaultmem.base.errors import Busy, ServerUnavailable, StorageFailed, UnknownToken, VaultError
from vaultmem.base.failures import HookRecord
from vaultmem.base.file_queue import FileQueue
from vaultmem.base.files import make_private
from vaultmem.base.places import private_dir, vault_id
from vaultmem.base.processes import locked
from vaultmem.base.results import FAIL, OK, WARN, Check
from vaultmem.base.wording import counted
from vaultmem.vault.operations import Arguments

_SENDING_EVENTS = ("stop", "pre-compact", "session-end")
_LOCK_SECONDS = 10.0


class WriteQueue:
    """A file for each write. They are beside the settings, since the cache may be deleted."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._files = FileQueue(private_dir() / f"{vault_id(backend.place)}.waiting")

    def waiting(self) -> list[Path]:
        return self._files.waiting()

    def add(self, name: str, arguments: Arguments) -> None:
        """Clients of several operators may share a vault, so a write keeps its own."""
        if self._backend.operator:
            arguments = arguments | {"as_operator": self._backend.operator}
        make_private(private_dir())
        self._files.add([name, arguments])

    def deliver(self) -> None:
        """Send all in order. What fails stays, and its error is raised.

        A write that is refused for its own sake does not hold up the others.
        """
        if not self.waiting():
            return
        refusals = []
        with locked(self._files.folder, _LOCK_SECONDS):
            files = deque(self.waiting())
            while files:
                file = files.popleft()
                try:
                    self._backend.call(*_read(file))
                except (ServerUnavailable, UnknownToken, Busy, StorageFailed):
                    raise
                except VaultError as error:
                    if halves := _split(file):
                        files.extendleft(reversed(halves))
                    else:
                        cure = f"That write waits in {file}: delete the file to give it up."
                        refusals.append(type(error)(str(error), cure))
                else:
                    file.unlink()
        if refusals:
            raise refusals[0]
        for event in _SENDING_EVENTS:  # The hooks that could not send these no longer count as failed.
            HookRecord(self._backend.place).worked(event)

    def check(self, *, fix: bool) -> Check:
        """For `doctor`. `fix` first sends what waits."""
        try:
            if fix:
                self.deliver()
        except VaultError as error:
            return Check("sending", FAIL, str(error))
        if waiting := len(self.waiting()):
            cure = "They are sent after the next turn, or now with --fix."
            return Check("sending", WARN, f"{counted(waiting, 'write')} not yet sent, in {self._files.folder}", cure)
        return Check("sending", OK, "nothing waits to be sent")


def _split(file: Path) -> list[Path]:
    """Put two files in the place of a batch of turns, so that one turn cannot keep the others back."""
    try:
        operation, arguments = _read(file)
    except VaultError:
        return []
    turns = arguments.get("turns", [])
    if len(turns) < 2:
        return []
    middle = len(turns) // 2
    halves = {file.with_stem(f"{file.stem}a"): turns[:middle], file.with_stem(f"{file.stem}b"): turns[middle:]}
    for half, its_turns in halves.items():
        FileQueue.write(half, [operation, arguments | {"turns": its_turns}])
    file.unlink()
    return list(halves)


def _read(file: Path) -> tuple[str, Arguments]:
    try:
        operation, arguments = FileQueue.read(file)
    except (ValueError, TypeError):
        raise VaultError("a waiting write is damaged.") from None
    return operation, arguments
