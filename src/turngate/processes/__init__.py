"""Child processes, and the workers that run user code."""
