"""Finds out what an agent did, from its reply, its framework, its traces and its model traffic."""
