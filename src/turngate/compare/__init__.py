"""What differs between two runs: matching their cases and turns, edits, and counts. Pure."""
