"""Faults of a table that would flatter any model."""
