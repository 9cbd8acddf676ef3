"""The GitHub Action. `step.py` is its entry point, and `job.py` its path from suite to comment."""
