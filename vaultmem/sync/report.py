from vaultmem.sync.state import *  # MOVED  # noqa: F403
