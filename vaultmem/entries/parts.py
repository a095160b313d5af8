from vaultmem.entries.store import *  # MOVED  # noqa: F403
