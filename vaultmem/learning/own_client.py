"""`distill` by the user's own coding client. That spends their quota, so calls are counted, and capped each day."""

import json
import time
from contextlib import suppress
from pathlib import Path

from vaultmem.base.errors import ModelUnavailable
from vaultmem.base.failures import HookRecord
from vaultmem.base.files import make_folder, replace_file
from vaultmem.base.places import config_dir
from vaultmem.base.processes import locked
from vaultmem.base.settings.schema import ChatSettings
from vaultmem.learning.distill import TeamWork, distill
from vaultmem.learning.material import Learnt
from vaultmem.models.chat import Chat
from vaultmem.writing.workspace import Workspace

_INPUT_CHARS = 60_000  # Most sessions then take one call.
_SECONDS = 300
_QUEUE_SECONDS = 3600
_EVENT = "learning"


class _CappedChat(Chat):
    def __init__(self, command: str, daily_calls: int) -> None:
        super().__init__(ChatSettings(command=command, input_chars=_INPUT_CHARS, timeout=_SECONDS))
        self._daily_calls = daily_calls
        self.is_capped = False

    def reply(self, instructions: str, material: object) -> str:
        """A call that fails has cost something too."""
        if (calls := calls_today()) >= self._daily_calls:
            self.is_capped = True
            problem = f"the client has had today's {self._daily_calls} calls."
            raise ModelUnavailable(problem, "Go on tomorrow, or raise the setting learn.daily_calls.")
        replace_file(_file(), json.dumps({time.strftime("%F"): calls + 1}).encode())
        return super().reply(instructions, material)


def calls_today() -> int:
    """Of all this machine's vaults and clients."""
    with suppress(OSError, ValueError, TypeError, AttributeError):
        return int(json.loads(_file().read_bytes()).get(time.strftime("%F"), 0))
    return 0


def learn(workspace: Workspace, command: str, session: str | None) -> Learnt:
    """From one session, or else from all that waits. Nobody watches a session's run, so its failure is recorded."""
    chat, record = _CappedChat(command, workspace.machine.learn.daily_calls), HookRecord(workspace.tree.root)
    make_folder(_file().parent)
    with locked(_file().parent, _QUEUE_SECONDS):  # A client may report one end twice.
        try:
            learnt = distill(workspace, TeamWork(workspace, session), chat, (), workspace.progress)
        except ModelUnavailable as error:
            if session and not chat.is_capped:
                record.failed(_EVENT, str(error))
            raise
    record.worked(_EVENT)
    return learnt


def _file() -> Path:
    return config_dir() / "learn" / "calls.json"
