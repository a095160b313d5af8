"""The sections of `scripts/bench`, one a module, and the helpers that they share."""
