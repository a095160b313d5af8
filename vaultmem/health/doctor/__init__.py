"""`doctor`: each layer of memory has its own way of failing unnoticed, so each has its own check."""
