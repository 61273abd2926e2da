"""The learning methods, as plain functions over the kernel."""
