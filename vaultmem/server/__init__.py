"""One server for agents that have no clone: a JSON API and MCP, behind tokens."""
