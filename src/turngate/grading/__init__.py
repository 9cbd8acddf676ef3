"""Pure grading: metrics, tool matching, the ask-first gate and roll-ups."""
