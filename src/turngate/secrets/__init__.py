"""Finds secrets, and masks them in all that is stored or published."""
