"""Markdown on disk: finding, decoding, parsing and linking notes."""
