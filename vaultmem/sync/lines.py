from vaultmem.sync.text_merge import *  # MOVED  # noqa: F403
