"""Reads other formats as cases: spreadsheets, rows, gooddata-eval and HoloDeck."""
