from vaultmem.sync.outgoing import *  # MOVED  # noqa: F403
