# Takes some minutes. Options go in ARGS: make bench-verdicts ARGS="--prs 200 --repeats 3"
.PHONY: bench-verdicts

bench-verdicts: $(VENV)/.package
	$(BIN)/python benchmarks/verdicts.py $(ARGS)
