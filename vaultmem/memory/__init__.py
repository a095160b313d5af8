"""Each kind of memory, and the blocks that bring it into a prompt."""
