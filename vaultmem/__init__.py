"""The memory of a team of agents and people: Markdown in git, with hybrid search.

What `__all__` names is public. Each name is imported on first use, so that a hook starts fast.
"""

from vaultmem.base.errors import VaultError
from vaultmem.base.version import __version__

TYPE_CHECKING = False  # Importing `typing` for it would cost every command a few milliseconds.
if TYPE_CHECKING:
    from vaultmem.vault import Vault, init_vault, open_vault

__all__ = ["Vault", "VaultError", "__version__", "init_vault", "open_vault"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'vaultmem' has no attribute {name!r}")
    return getattr(__import__("vaultmem.vault", fromlist=[name]), name)
