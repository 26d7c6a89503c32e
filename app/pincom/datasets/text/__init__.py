"""Delimited text: from bytes to lines, to records, to numbers."""
