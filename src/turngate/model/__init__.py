"""Frozen types and protocols that cross layers."""
