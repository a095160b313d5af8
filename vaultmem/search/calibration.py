from vaultmem.search.closeness import *  # MOVED  # noqa: F403
