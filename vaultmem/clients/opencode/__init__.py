"""OpenCode. It has no command hooks, so plugin.js runs ours."""

from vaultmem.clients.protocol import Client, Events, Settings, Transcripts


class OpenCode(Client):
    name = "opencode"
    title = "OpenCode"

    @property
    def settings(self) -> Settings:
        from vaultmem.clients.opencode.config import SETTINGS

        return SETTINGS

    @property
    def events(self) -> Events:
        from vaultmem.clients.opencode import hooks

        return hooks

    @property
    def transcripts(self) -> Transcripts:
        from vaultmem.clients.opencode import history

        return history
