"""What every layer runs on: threads, cancellation, warnings and array types."""
