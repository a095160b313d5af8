from vaultmem.handoffs.staff import *  # MOVED  # noqa: F403
