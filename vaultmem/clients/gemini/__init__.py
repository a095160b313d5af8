"""Gemini CLI."""

from vaultmem.clients.protocol import Client, Events, Settings, Transcripts


class Gemini(Client):
    name = "gemini"
    title = "Gemini CLI"

    @property
    def settings(self) -> Settings:
        from vaultmem.clients.gemini.config import SETTINGS

        return SETTINGS

    @property
    def events(self) -> Events:
        from vaultmem.clients.gemini import hooks

        return hooks

    @property
    def transcripts(self) -> Transcripts:
        from vaultmem.clients.gemini import history

        return history
