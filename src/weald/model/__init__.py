"""What a fit yields, and how it predicts."""
