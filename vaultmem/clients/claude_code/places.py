from vaultmem.clients.claude_code.history import *  # MOVED  # noqa: F403
