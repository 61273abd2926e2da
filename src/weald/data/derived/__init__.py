"""Features that a model works out from the table's own. They are learned in `weald.methods.features`."""
