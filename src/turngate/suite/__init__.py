"""Loads files into a `Suite`, with errors that name the file and line."""
