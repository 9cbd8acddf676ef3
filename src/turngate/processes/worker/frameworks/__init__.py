"""Reads and watches agent frameworks, importing none of them."""
