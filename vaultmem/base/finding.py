"""Finding a vault and naming it, with paths as text. A warm command does only this, and pathlib is slow to import."""

import os
import sys

try:  # As the module `random` does, since hashlib is slow to load OpenSSL.
    sha256 = __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
except ImportError:
    sha256 = __import__("hashlib").sha256

VAULT_FILE = "vaultmem.toml"
SERVER_VARIABLE, TOKEN_VARIABLE = "VAULTMEM_SERVER", "VAULTMEM_TOKEN"


def vault_id(root: str | os.PathLike[str]) -> str:
    """The name of a vault's own folders outside it. Two clones on one machine get different ones."""
    readable = "".join(char for char in os.path.basename(root) if char.isascii() and char.isalnum())[:20]
    return f"{readable or 'vault'}-{sha256(os.fsencode(root)).hexdigest()[:16]}"


def find_named_vault(given: str | os.PathLike[str] | None) -> str | None:
    """The vault that was named, else the nearest one. It needs no settings."""
    chosen = given or os.environ.get("VAULTMEM_VAULT") or nearest_vault()
    return os.path.realpath(os.path.expanduser(chosen)) if chosen else None


def nearest_vault() -> str | None:
    here = os.getcwd()
    folders = [here, os.path.join(here, "vault")]
    while here != (here := os.path.dirname(here)):
        folders.append(here)
    return next((folder for folder in folders if os.path.isfile(os.path.join(folder, VAULT_FILE))), None)
