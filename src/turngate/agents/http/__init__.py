"""The `http` agent: a team's own service."""
