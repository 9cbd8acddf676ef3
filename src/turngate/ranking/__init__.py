"""`turngate compare`: ranks several runs of the same cases by quality, cost and latency."""
