"""Claude Code."""

from vaultmem.clients.protocol import Client, Events, Memories, Settings, Transcripts


class ClaudeCode(Client):
    name = "claude-code"
    title = "Claude Code"
    own_rules = ".claude/rules/"

    @property
    def settings(self) -> Settings:
        from vaultmem.clients.claude_code.config import SETTINGS

        return SETTINGS

    @property
    def events(self) -> Events:
        from vaultmem.clients.claude_code import hooks

        return hooks

    @property
    def transcripts(self) -> Transcripts:
        from vaultmem.clients.claude_code import history

        return history

    @property
    def memories(self) -> Memories:
        from vaultmem.clients.claude_code import auto_memory

        return auto_memory
