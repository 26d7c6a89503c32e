"""From new rows to calls: one path for JSON, files and DataFrames."""
