"""The facade that ties the layers together. `weald` hands out these names."""
