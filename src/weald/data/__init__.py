"""The user's table: its schema, its target, its folds and its bins."""
