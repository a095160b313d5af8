from vaultmem.answers.site import *  # MOVED  # noqa: F403
