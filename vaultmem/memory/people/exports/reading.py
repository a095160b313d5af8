from vaultmem.memory.people.export_files import *  # MOVED  # noqa: F403
