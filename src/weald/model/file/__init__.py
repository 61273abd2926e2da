"""The `.weald` file, which docs/model-file.md specifies. Whatever a release has written, every later one must read."""
