from vaultmem.index.profile import *  # MOVED  # noqa: F403
