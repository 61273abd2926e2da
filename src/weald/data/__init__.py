"""The user's table: reading it, its schema, its target, its folds and its bins."""
