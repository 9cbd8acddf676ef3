# The real reader: its scores beside those of the transformers library, and its verdicts.
# Needs a package index and Hugging Face. With ../shared/data it also checks the published figures.

# In an environment of its own, since transformers pins libraries that Turngate uses too.
TRANSFORMERS := .tools/transformers

.PHONY: test-reader

test-reader: $(VENV)/.test $(TRANSFORMERS)/.installed
	OPENBLAS_NUM_THREADS=1 TRANSFORMERS_PYTHON=$(abspath $(TRANSFORMERS))/bin/python \
		$(BIN)/python -m pytest -m heavy --quiet tests/heavy/test_reader.py

$(TRANSFORMERS)/.installed:
	$(PYTHON) -m venv $(TRANSFORMERS)
	$(TRANSFORMERS)/bin/python -m pip install --quiet --disable-pip-version-check \
		torch==2.13.0 transformers
	@touch $@
