# Takes a few minutes. Options go in ARGS: make bench-bisect ARGS="--prs 1000 --seed other"
.PHONY: bench-bisect

bench-bisect: $(VENV)/.package
	$(BIN)/python benchmarks/guilty_edits.py $(ARGS)
