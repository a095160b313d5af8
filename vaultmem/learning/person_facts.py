from vaultmem.learning.distill import *  # MOVED  # noqa: F403
