from vaultmem.notes.text import *  # MOVED  # noqa: F403
