"""Learning derived features. Those that learn from the target are cross-fitted, so that no row sees its own."""
