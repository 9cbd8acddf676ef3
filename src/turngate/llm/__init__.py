"""Talks to models in their providers' wire formats, as an agent, a judge or a simulated user."""
