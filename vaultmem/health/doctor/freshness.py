from vaultmem.health.doctor.run import *  # MOVED  # noqa: F403
