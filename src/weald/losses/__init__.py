"""What gradient boosting minimises."""
