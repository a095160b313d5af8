from vaultmem.index.passage import *  # MOVED  # noqa: F403
