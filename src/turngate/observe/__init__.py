"""What an agent did, as its reply, its framework, its traces and its model traffic show it."""
