from vaultmem.answers.answering import *  # MOVED  # noqa: F403
