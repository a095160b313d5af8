"""Copilot CLI, the command-line agent of GitHub."""

from vaultmem.clients.protocol import Client, Events, Settings, Transcripts


class Copilot(Client):
    name = "copilot"
    title = "Copilot CLI"
    own_rules = ".github/instructions/"

    @property
    def settings(self) -> Settings:
        from vaultmem.clients.copilot.config import SETTINGS

        return SETTINGS

    @property
    def events(self) -> Events:
        from vaultmem.clients.copilot import hooks

        return hooks

    @property
    def transcripts(self) -> Transcripts:
        from vaultmem.clients.copilot import history

        return history
