"""The derived index: a catalog of passages, their keywords and their vectors. It can be deleted at any time."""
