"""Stores baselines on a git branch, and finds the one for a commit."""
