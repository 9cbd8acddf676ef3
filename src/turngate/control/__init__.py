"""The base commit's own agent: its checkout, its set-up, and its conversations."""
