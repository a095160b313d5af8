"""Where a vault's watcher is found. Not in the cache, which may vanish while the watcher runs."""

import os
import stat
from pathlib import Path

from vaultmem.base.places import vault_id
from vaultmem.base.version import __version__

SOCKET, PID = "socket", "pid"
_OWN_TO_EACH_CALL = ("VAULTMEM_VAULT", "VAULTMEM_OPERATOR")


def watcher_folder(root: Path) -> Path:
    """Fixed, since a hook runs with another environment than a shell, and short, as a socket's path must be."""
    if os.name == "nt":
        return Path(os.environ["LOCALAPPDATA"], "vaultmem", "watchers", vault_id(root))
    return Path(f"/tmp/vaultmem-{os.getuid()}", vault_id(root))


def is_private(folder: Path) -> bool:
    """Another user could have made the folder first, to listen in our place."""
    try:
        status = os.lstat(folder.parent)
    except OSError:
        return False
    return os.name == "nt" or (
        stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077
    )


def signature() -> str:
    """All that makes two processes answer alike. A watcher declines a caller with another."""
    names = [name for name in os.environ if name.startswith("VAULTMEM_") and name not in _OWN_TO_EACH_CALL]
    for chosen, default in (("VAULTMEM_CACHE_DIR", "XDG_CACHE_HOME"), ("VAULTMEM_CONFIG_DIR", "XDG_CONFIG_HOME")):
        names += () if os.environ.get(chosen) else (default, "HOME")
    return repr((__version__, sorted((name, os.environ[name]) for name in {*names, "TZ"} if os.environ.get(name))))
