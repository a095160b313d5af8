"""What goes to a person: hand-offs, their answers, and the webhooks that announce them."""
