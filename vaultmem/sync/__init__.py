"""Sharing a vault through git. Only `syncer` and `backlog` load GitPython. docs/sync.md is the manual."""
