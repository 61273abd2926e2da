"""The facade that ties the layers together. `weald` hands out these names."""

from weald.estimators.correlation_filter import CorrelationFilter as CorrelationFilter
