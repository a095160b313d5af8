"""Codex, the command-line agent of OpenAI."""

from vaultmem.clients.protocol import Client, Events, Settings, Transcripts


class Codex(Client):
    name = "codex"
    title = "Codex"

    @property
    def settings(self) -> Settings:
        from vaultmem.clients.codex.config import SETTINGS

        return SETTINGS

    @property
    def events(self) -> Events:
        from vaultmem.clients.codex import hooks

        return hooks

    @property
    def transcripts(self) -> Transcripts:
        from vaultmem.clients.codex import history

        return history
