"""Commands, action inputs and exit codes. The only layer that reads the environment."""
