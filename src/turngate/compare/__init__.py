"""Pure comparison: alignment, differences, statistics and the verdict."""
