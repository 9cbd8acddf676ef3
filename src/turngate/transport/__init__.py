"""Plumbing shared by agents, judges and GitHub: HTTP, provider formats, child processes."""
