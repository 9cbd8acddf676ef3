# The HTML report in a real browser, and the README's picture.
# Both need Chromium on PATH, or its path in CHROMIUM. The picture also needs a colour emoji font.

PLAYWRIGHT := .tools/playwright

.PHONY: test-browser comment-image

test-browser: $(VENV)/.test $(PLAYWRIGHT)/.installed
	PYTHONPATH=$(PLAYWRIGHT) $(BIN)/python -m pytest -m heavy --quiet tests/heavy/test_browser.py

comment-image: $(VENV)/.test $(PLAYWRIGHT)/.installed
	PYTHONPATH=.:$(PLAYWRIGHT) $(BIN)/python docs/images/draw_comment.py docs/images/comment.png

$(PLAYWRIGHT)/.installed: | $(BIN)/python
	$(PIP_INSTALL) --upgrade --target $(PLAYWRIGHT) 'playwright>=1.48'
	@touch $@
