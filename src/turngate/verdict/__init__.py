"""What the differences between two runs mean, and which trial to run next. All of it is pure."""
