"""What a run is set up with: its options, and its suites' settings with variables filled in."""
