"""What people read.

`results_view` and `comparison_view` turn the record into the types of `view`. Each module of
`formats` lays those out, and escapes them for its medium.
"""
