"""`open_vault` and the Vault facade: the one way in, and the only place where parts are wired."""

from vaultmem.vault.facade import Vault
from vaultmem.vault.opening import init_vault, open_vault

__all__ = ["Vault", "init_vault", "open_vault"]
