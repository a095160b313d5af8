"""`lint`: what keeps the wiki sound. It asks the files alone, and changes none. docs/lint.md is the manual."""

from vaultmem.health.lint.run import lint

__all__ = ["lint"]
