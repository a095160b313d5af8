"""Sharing a vault through git. docs/sync.md is the manual."""
