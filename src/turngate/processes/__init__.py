"""Starts and stops child processes, and the workers that run user code."""
