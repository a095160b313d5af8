"""The folder of what a hook must find at once: watchers' sockets, and conversations' triggers.

It is not in the cache, which may vanish while a watcher runs. It is fixed, since a hook runs with another environment
than a shell, and short, as a socket's path must be.
"""

import os
import stat

RUNTIME_FOLDER = f"/tmp/vaultmem-{os.getuid()}"


def is_private(folder: "str | os.PathLike[str]" = RUNTIME_FOLDER) -> bool:
    """Whether only this user can enter it. Another could have made it, to listen in our place."""
    try:
        status = os.lstat(folder)
    except OSError:
        return False
    is_ours = stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid()
    return is_ours and not status.st_mode & 0o077
