"""How a command or a hook on this machine reaches a server. The prompt hook imports this, so it imports little."""

from __future__ import annotations

import hashlib
import os
from functools import cached_property, partial
from pathlib import Path

from vaultmem.base.errors import InvalidSettings
from vaultmem.base.failures import HookRecord
from vaultmem.base.places import TOKEN_VARIABLE, expanded, private_dir
from vaultmem.remote.quick import ask
from vaultmem.remote.server import Server, checked_url

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from vaultmem.clients.workplace import Workplaces
    from vaultmem.memory.projects import RepositoryFacts

COMMAND_SECONDS = 150.0
SENDING_EVENTS = ("stop", "pre-compact", "session-end")


class Link:
    """A server's address, and the file of its token if that is not in VAULTMEM_TOKEN."""

    def __init__(self, url: str, token_file: str | Path | None) -> None:
        """Nothing is checked yet, so that a hook can keep its turns even when its token is gone."""
        self.url = url
        self._token_file = expanded(token_file).absolute() if token_file else None

    @property
    def place(self) -> Path:
        """What stands for the vault's folder in this machine's records. One server may hold several vaults."""
        if self._token_file:
            return self._token_file
        both = f"{self.url} {os.environ.get(TOKEN_VARIABLE, '')}"
        return private_dir() / hashlib.sha256(os.fsencode(both)).hexdigest()[:16]

    @property
    def options(self) -> list[str]:
        """What names it on a command line."""
        return ["--server", self.url, *(["--token-file", str(self._token_file)] if self._token_file else [])]

    @cached_property
    def server(self) -> Server:
        if not self._token_file:
            return Server(self.url, None)
        try:
            return Server(self.url, self._token_file.read_text(encoding="utf-8-sig", errors="replace"))
        except OSError as error:
            problem = f"the token in {self._token_file} cannot be read: {error.strerror}."
            raise InvalidSettings(f"{problem} Check the path, or run `vaultmem connect` again.") from None

    def ask(self, operation: str, arguments: dict[str, Any], timeout: float = COMMAND_SECONDS) -> Any:
        return ask(self.server, operation, arguments, timeout)

    def workplaces(self, timeout: float = COMMAND_SECONDS) -> Workplaces:
        from vaultmem.base.settings.loading import load_machine_settings
        from vaultmem.clients.workplace import Workplaces

        namer = partial(self.name_of, timeout=timeout)
        return Workplaces(checked_url(self.url)[0], namer, load_machine_settings().capture.exclude)

    def name_of(self, facts: RepositoryFacts, *, claim: bool, timeout: float = COMMAND_SECONDS) -> str:
        """The server's `Namer`."""
        return str(self.ask("hook_claim" if claim else "hook_project", {"repository": vars(facts)}, timeout).name)

    def send_waiting(self, timeout: float) -> None:
        """Empty the queue. The hooks that could not send it then no longer count as failed."""
        from vaultmem.remote.queue import WriteQueue

        if WriteQueue(self.place).deliver(lambda operation, arguments: self.ask(operation, arguments, timeout)):
            for event in SENDING_EVENTS:
                HookRecord(self.place).worked(event)
