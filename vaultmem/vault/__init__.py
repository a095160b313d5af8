"""`open_vault` and the Vault facade: the one way in, and the only place where parts are wired."""

from vaultmem.vault.facade import Vault, open_vault

__all__ = ["Vault", "open_vault"]
