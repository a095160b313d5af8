"""Embedding models: compiled for this machine, run by sentence-transformers, or behind an endpoint."""
