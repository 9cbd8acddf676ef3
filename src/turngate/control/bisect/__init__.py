"""Finds the edit that broke a turn, by running the base with some of the change's hunks."""
