"""The table of coding clients."""

from vaultmem.clients.claude_code import ClaudeCode
from vaultmem.clients.codex import Codex
from vaultmem.clients.copilot import Copilot
from vaultmem.clients.cursor import Cursor
from vaultmem.clients.gemini import Gemini
from vaultmem.clients.hermes import Hermes
from vaultmem.clients.opencode import OpenCode
from vaultmem.clients.protocol import Client

DEFAULT_CLIENT: Client = ClaudeCode()
"""The client of a hook that names none."""
CLIENTS = {
    client.name: client for client in (DEFAULT_CLIENT, Codex(), Gemini(), OpenCode(), Copilot(), Hermes(), Cursor())
}
