# The flame graph page: its styles and scripts are put inside page.html, and that inside unspool-mux.

PAGE_BYTES := $(BUILD)/generated/mux/html/page.inc

$(PAGE_BYTES): scripts/embed-page.sh $(wildcard mux/html/*.html mux/html/*.css mux/html/*.js)
	@mkdir -p $(@D)
	@scripts/embed-page.sh mux/html/page.html >$@

$(BUILD)/obj/mux/html/page.o $(BUILD)/tidy/mux/html/page.c.ok: $(PAGE_BYTES)

# Debian's eslint finds its modules only through NODE_PATH when node itself comes from elsewhere.
.PHONY: check-scripts
run-lint: check-scripts
check-scripts:
	@NODE_PATH=/usr/share/nodejs eslint --no-eslintrc --config mux/html/eslintrc.json --format unix mux/html tests/fixtures/page
