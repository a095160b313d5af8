"""A PDF holds only placed letters. Its words, lines, tables and paragraphs are told from where they stand."""
