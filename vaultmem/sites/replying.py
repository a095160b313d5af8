from vaultmem.answers.replying import *  # MOVED  # noqa: F403
