"""Turns of coding agents: reading transcripts, capturing each turn once, and finding the original again."""
