"""Honest scores: folds shared by all methods, tuning inside them, and tests of the differences."""
