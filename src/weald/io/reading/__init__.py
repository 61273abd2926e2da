"""Reading files as people save them: split into text cells, find the header, then type each whole column."""

from weald.io.reading.batches import Batch, read_batches
from weald.io.reading.options import Kind, ReadOptions
from weald.io.reading.source import Source
from weald.io.reading.table import Reading, read, read_table

__all__ = ["Batch", "Kind", "ReadOptions", "Reading", "Source", "read", "read_batches", "read_table"]
