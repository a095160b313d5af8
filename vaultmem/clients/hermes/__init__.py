"""Hermes Agent, an assistant. Its memory provider runs our hooks for the person whom it talks to."""

from vaultmem.clients.protocol import Client, Events, Settings


class Hermes(Client):
    name = "hermes"
    title = "Hermes Agent"

    @property
    def settings(self) -> Settings:
        from vaultmem.clients.hermes.config import SETTINGS

        return SETTINGS

    @property
    def events(self) -> Events:
        from vaultmem.clients.hermes import hooks

        return hooks
