"""Finds the number that a reply gives as its answer, among all those that it mentions."""
