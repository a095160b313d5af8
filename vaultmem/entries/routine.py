from vaultmem.entries.entry import *  # MOVED  # noqa: F403
