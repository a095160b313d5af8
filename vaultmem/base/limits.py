"""Limits far above real use. Past one, a note is skipped by name or a request is refused."""

NOTE_BYTES = 20_000_000
FRONTMATTER_CHARS = 1_000_000
YAML_DEPTH = 50
YAML_ALIASES = 200
YAML_VALUES = 100_000
ACCENTS_IN_A_ROW = 1_000
LABELS = 5_000_000
"""Each passage carries all of its note's labels, so their number can grow as the square of its size."""
QUERY_CHARS = 10_000
HITS = 1_000
