from vaultmem.base.dates import *  # MOVED  # noqa: F403
