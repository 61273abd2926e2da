"""Running the methods on shared folds, and testing their differences."""
