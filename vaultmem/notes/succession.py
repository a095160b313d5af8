from vaultmem.notes.statuses import *  # MOVED  # noqa: F403
