from vaultmem.ingest.site_pages import *  # MOVED  # noqa: F403
