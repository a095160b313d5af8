"""Search: reading a query, filters, rank fusion, reranking, and how relevant a hit is."""
