"""The entrypoint of both GitHub Actions."""
