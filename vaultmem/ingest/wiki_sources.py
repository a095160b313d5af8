from vaultmem.ingest.run import *  # MOVED  # noqa: F403
