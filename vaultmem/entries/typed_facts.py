from vaultmem.entries.file import *  # MOVED  # noqa: F403
