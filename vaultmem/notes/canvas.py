from vaultmem.notes.documents import *  # MOVED  # noqa: F403
