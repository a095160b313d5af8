"""Keeping the index current as files change, and answering warm calls over a local socket."""
