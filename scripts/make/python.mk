# Static checks of the Python scripts. Only those that users run need type annotations.

.PHONY: check-python
run-lint: check-python
check-python:
	@pyflakes3 $(shell find contrib scripts tests -name '*.py')
	@mypy --strict --cache-dir=$(BUILD)/mypy --no-error-summary contrib
