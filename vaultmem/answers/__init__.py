"""Answering customers from a business's own pages: `ask`, `reply`, and the list of sites."""
