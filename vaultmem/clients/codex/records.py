from vaultmem.clients.codex.hooks import *  # MOVED  # noqa: F403
