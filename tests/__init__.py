"""The tests mirror src/weald. `reference` holds the slow, obvious code that the kernel is held to."""
