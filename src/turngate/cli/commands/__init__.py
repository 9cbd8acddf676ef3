"""One file for each command, with its options.

`--help` loads all of these files. So each imports what does its work inside its function, which
keeps `--help` at a fifth of the time that loading everything takes.
"""
