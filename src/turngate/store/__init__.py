"""Results files, the journal and baselines in git."""
