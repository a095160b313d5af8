from vaultmem.handoffs.webhooks import *  # MOVED  # noqa: F403
