"""What people read.

`findings` says as data what is wrong with a turn, and `wording` puts that into sentences.
`results_view` and `comparison_view` gather them into the types of `view`. Each module of `formats`
lays those out, and escapes them for its medium.
"""
