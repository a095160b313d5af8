from vaultmem.memory.forgetting import *  # MOVED  # noqa: F403
