"""Turngate: which turn of which conversation did this change break?"""
