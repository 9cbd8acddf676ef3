"""Reads what a reply gives as its answer: a number, a phrase, a yes or no, or JSON."""
