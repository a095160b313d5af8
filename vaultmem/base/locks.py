from vaultmem.base.processes import *  # MOVED  # noqa: F403
