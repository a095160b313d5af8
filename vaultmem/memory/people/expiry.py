from vaultmem.memory.people.messages import *  # MOVED  # noqa: F403
