"""A comparison as a page to send to someone, or as a few lines in a notebook."""

from weald.report.page import notebook_view, write_report

__all__ = ["notebook_view", "write_report"]
