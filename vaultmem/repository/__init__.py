"""A connected repository as a source: its docs, decision records and commits, read where they lie."""
