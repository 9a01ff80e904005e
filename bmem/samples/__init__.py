"""Statistics: what a sample of episodes covers, and what can be estimated from it."""
