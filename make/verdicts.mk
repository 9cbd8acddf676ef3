# Takes about half an hour of CPU time. Options go in ARGS: make bench-verdicts ARGS="--prs 200 --suite tau2"
.PHONY: bench-verdicts

bench-verdicts: $(VENV)/.package
	$(BIN)/python benchmarks/verdicts.py $(ARGS)
