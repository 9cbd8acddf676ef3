# The wheel, not an editable install, in an environment with only the peer beside it.
.PHONY: bench-speed

bench-speed:
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install --quiet . pydantic-evals openai
	.venv-bench/bin/python benchmarks/speed/overhead.py
	.venv-bench/bin/python benchmarks/speed/scale.py
	.venv-bench/bin/python benchmarks/speed/concurrency.py
	.venv-bench/bin/python benchmarks/speed/reuse.py
