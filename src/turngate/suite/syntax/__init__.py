"""Parses YAML and JSON into values that know their lines."""
