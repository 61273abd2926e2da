"""The facade that ties the layers together. `weald` hands out these names."""

from weald.data.reading import read_table as read_table
from weald.estimators.correlation_filter import CorrelationFilter as CorrelationFilter
from weald.evaluation.audit import audit as audit
