from vaultmem.notes.note import *  # MOVED  # noqa: F403
