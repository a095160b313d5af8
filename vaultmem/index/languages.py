from vaultmem.index.terms import *  # MOVED  # noqa: F403
