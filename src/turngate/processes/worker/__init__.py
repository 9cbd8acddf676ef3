"""Runs users' code under their own Python. Standard library only."""
