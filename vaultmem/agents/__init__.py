"""Doors for coding agents: hooks, their set-up, and MCP tools."""
