from vaultmem.handoffs.summaries import *  # MOVED  # noqa: F403
