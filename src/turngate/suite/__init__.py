"""Files to a `Suite`, with errors that name the file and line."""
