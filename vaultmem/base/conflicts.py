from vaultmem.base.layout import *  # MOVED  # noqa: F403
