"""Runs a suite. Start at suites.py, which plans, runs, confirms and compares."""
