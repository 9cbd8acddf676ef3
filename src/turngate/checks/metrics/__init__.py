"""The metrics that need nothing but the reply and the suite: one a file, listed in `table`."""
