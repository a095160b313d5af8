"""Backups: one file with a vault and all that git does not hold of it, daily ones, and restoring them."""
