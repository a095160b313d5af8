"""Cursor. It gets the MCP server and a rule, and no hooks."""

from vaultmem.clients.protocol import Client, Settings


class Cursor(Client):
    name = "cursor"
    title = "Cursor"

    @property
    def settings(self) -> Settings:
        from vaultmem.clients.cursor.config import SETTINGS

        return SETTINGS
