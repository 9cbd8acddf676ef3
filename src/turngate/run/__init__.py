"""Runs a suite: plans trials, runs conversations, grades and confirms."""
