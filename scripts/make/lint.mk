# Static checks. clang-tidy leaves a stamp for each file, so a second run checks only what changed.

C_FILES = $(shell find common $(FOLDERS) tests $(wildcard examples) -name '*.[ch]')
SHELL_FILES = .ci/run $(shell find scripts tests contrib packaging -name '*.sh' -o -name '*.bash')
HEADERS := $(shell find common $(FOLDERS) tests -name '*.h')
TIDY_FILES ?= $(filter %.c,$(C_FILES))

.PHONY: run-lint check-format check-shell check-layers tidy
lint:
	@scripts/setup.sh build test lint
	@$(MAKE) run-lint

run-lint: check-format check-shell check-layers tidy

check-format:
	@clang-format --dry-run --Werror $(C_FILES)

check-shell:
	@shellcheck --external-sources $(SHELL_FILES)

check-layers:
	@scripts/check-layers.sh common $(FOLDERS) $(filter-out tests/fixtures,$(wildcard tests/*))

tidy: $(TIDY_FILES:%=$(BUILD)/tidy/%.ok)

$(BUILD)/tidy/%.ok: % .clang-tidy $(HEADERS) | $(GENERATED)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(LANGUAGE) -Xclang -analyzer-config -Xclang max-nodes=20000 >$@ 2>&1 || \
		{ cat $@; exit 1; }

format:
	clang-format -i $(C_FILES)
