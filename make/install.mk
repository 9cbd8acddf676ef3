# Installs the wheel and the git repository as a user would. It needs a package index.
.PHONY: test-install

test-install: $(VENV)/.test
	$(BIN)/python -m pytest --quiet -m heavy tests/heavy/test_install.py
