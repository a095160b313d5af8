from vaultmem.search.filters import *  # MOVED  # noqa: F403
