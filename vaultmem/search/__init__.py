"""Search: reading a query, filters, rank fusion and exact matches."""
