"""Where things are on this machine: the vault, the settings, and everything derived."""

import os
from hashlib import sha256
from pathlib import Path

VAULT_FILE = "vaultmem.toml"
SERVER_VARIABLE = "VAULTMEM_SERVER"
TOKEN_VARIABLE = "VAULTMEM_TOKEN"
INSIDE_CHAT = "VAULTMEM_INSIDE_CHAT"
"""Set for the chat command. It may be a coding client, which would fire our hooks and so itself again."""


def expanded(path: str | os.PathLike[str]) -> Path:
    """With `~` as the home folder. `Path.expanduser` would raise on a name such as `~notes`."""
    return Path(os.path.expanduser(path))


def named_vault(given: str | os.PathLike[str] | None) -> Path | None:
    """The vault that was named, else the nearest one. It needs no settings."""
    chosen = given or os.environ.get("VAULTMEM_VAULT") or nearest_vault()
    return Path(os.path.realpath(expanded(chosen))) if chosen else None


def nearest_vault() -> Path | None:
    here = Path.cwd()
    folders = (here, here / "vault", *here.parents)
    return next((folder for folder in folders if os.path.isfile(folder / VAULT_FILE)), None)


def vault_id(root: str | os.PathLike[str]) -> str:
    """The name of a vault's own folders outside it. Two clones on one machine get different ones."""
    readable = "".join(char for char in os.path.basename(root) if char.isascii() and char.isalnum())[:20]
    return f"{readable or 'vault'}-{sha256(os.fsencode(root)).hexdigest()[:16]}"


def config_dir() -> Path:
    if chosen := os.environ.get("VAULTMEM_CONFIG_DIR"):
        return expanded(chosen).absolute()
    from platformdirs import user_config_path

    return user_config_path("vaultmem")


def cache_dir() -> Path:
    if chosen := os.environ.get("VAULTMEM_CACHE_DIR"):
        return expanded(chosen).absolute()
    from platformdirs import user_cache_path

    return user_cache_path("vaultmem")


def private_dir() -> Path:
    """For servers' tokens, and for writes that wait to be sent."""
    return config_dir() / "private"


def machine_id() -> str:
    """A random name for this machine. Containers often share a user and a host name."""
    from vaultmem.base.files import make_private, replace_file
    from vaultmem.base.processes import locked

    file = private_dir() / "machine"
    if not file.exists():
        make_private(private_dir())
        with locked(private_dir()):
            if not file.exists():
                replace_file(file, os.urandom(6).hex().encode())
    return file.read_text(encoding="ascii")


def connections_file() -> Path:
    return config_dir() / "connections.json"


def webhooks_folder(root: Path) -> Path:
    """It has a folder for each site. It is neither in the vault, which git carries, nor in the cache, which may go."""
    return config_dir() / "webhooks" / vault_id(root)
