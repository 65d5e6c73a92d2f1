"""The doctor command: what this machine has, what is wrong with it, and what mends that."""
