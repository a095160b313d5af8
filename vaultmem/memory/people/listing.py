from vaultmem.memory.people.person import *  # MOVED  # noqa: F403
