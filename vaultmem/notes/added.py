from vaultmem.base.git_log import *  # MOVED  # noqa: F403
