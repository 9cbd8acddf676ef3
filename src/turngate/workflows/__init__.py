"""Sequencing: run, compare, publish, regrade."""
