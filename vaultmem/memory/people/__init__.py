"""What is remembered of each person: messages, facts, and the block for the next reply."""
