"""The LLM judge, which also classifies replies and plays the user."""
