"""The conversation loop and the scripted user."""
