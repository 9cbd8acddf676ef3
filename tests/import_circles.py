"""Fails if the source's files import each other in a circle. `make lint` runs it.

Imports inside functions and under `TYPE_CHECKING` count like any other.
"""

import sys
from graphlib import CycleError, TopologicalSorter

import grimp

graph = grimp.build_graph("turngate", cache_dir=None)
importers = {name: graph.find_modules_that_directly_import(name) for name in graph.modules}
try:
    TopologicalSorter(importers).prepare()
except CycleError as error:
    sys.exit(f"These modules import each other in a circle: {' -> '.join(error.args[1])}")
print(f"No import circle among {len(importers)} modules.")
