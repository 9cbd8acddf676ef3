"""The ways of reaching an agent."""
