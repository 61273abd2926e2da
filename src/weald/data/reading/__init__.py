"""Reading files as people save them: split into text cells, find the header, then type each whole column."""

from weald.data.reading.batches import Batch, read_batches
from weald.data.reading.options import Kind, ReadOptions
from weald.data.reading.source import Source
from weald.data.reading.table import Reading, read, read_table

__all__ = ["Batch", "Kind", "ReadOptions", "Reading", "Source", "read", "read_batches", "read_table"]
