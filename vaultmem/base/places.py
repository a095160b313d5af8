"""Where things are on this machine: the settings and everything derived."""

import os
import sys
from pathlib import Path

from vaultmem.base.finding import SERVER_VARIABLE as SERVER_VARIABLE
from vaultmem.base.finding import TOKEN_VARIABLE as TOKEN_VARIABLE
from vaultmem.base.finding import VAULT_FILE as VAULT_FILE
from vaultmem.base.finding import find_named_vault
from vaultmem.base.finding import vault_id as vault_id

INSIDE_CHAT = "VAULTMEM_INSIDE_CHAT"
"""Set for the chat command. It may be a coding client, which would fire our hooks and so itself again."""


def expanded(path: str | os.PathLike[str]) -> Path:
    """With `~` as the home folder. `Path.expanduser` would raise on a name such as `~notes`."""
    return Path(os.path.expanduser(path))


def config_dir() -> Path:
    return _user_dir("VAULTMEM_CONFIG_DIR", "config")


def cache_dir() -> Path:
    return _user_dir("VAULTMEM_CACHE_DIR", "cache")


def private_dir() -> Path:
    """For servers' tokens, and for writes that wait to be sent."""
    return config_dir() / "private"


def machine_id() -> str:
    """A random name for this machine. Containers often share a user and a host name."""
    from vaultmem.base.files import make_private, replace_file
    from vaultmem.base.locks import locked

    file = private_dir() / "machine"
    if not file.exists():
        make_private(private_dir())
        with locked(private_dir()):
            if not file.exists():
                replace_file(file, os.urandom(6).hex().encode())
    return file.read_text(encoding="ascii")


def connections_file() -> Path:
    return config_dir() / "connections.json"


def _user_dir(variable: str, kind: str) -> Path:
    if chosen := os.environ.get(variable):
        return expanded(chosen).absolute()
    if sys.platform == "linux":  # The same place as below. Importing platformdirs would be a fifth of a hook's time.
        base = os.environ.get(f"XDG_{kind.upper()}_HOME", "").strip()
        return Path(base if os.path.isabs(base) else expanded(f"~/.{kind}"), "vaultmem")
    import platformdirs

    return Path(getattr(platformdirs, f"user_{kind}_dir")("vaultmem"))


def named_vault(given: str | os.PathLike[str] | None) -> Path | None:
    found = find_named_vault(given)
    return Path(found) if found else None


def webhooks_folder(root: Path) -> Path:
    """It has a folder for each site. It is neither in the vault, which git carries, nor in the cache, which may go."""
    return config_dir() / "webhooks" / vault_id(root)
