"""The facade that ties the layers together."""
