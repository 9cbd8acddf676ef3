"""Stores baselines on a branch, and finds the one for a commit."""
