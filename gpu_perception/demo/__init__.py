"""The program behind scripts/demo: launches the nodes, listens as any user would, and reports."""
