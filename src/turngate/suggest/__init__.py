"""What a suite could expect of saved conversations. Pure, and used by `record` and `accept`."""
