# The flame graph page: its styles and scripts are put inside page.html, and that inside unspool-mux.

PAGE_BYTES := $(BUILD)/generated/mux/formats/html/page.inc

$(PAGE_BYTES): scripts/embed-page.sh $(wildcard mux/formats/html/*.html mux/formats/html/*.css mux/formats/html/*.js)
	@mkdir -p $(@D)
	@scripts/embed-page.sh mux/formats/html/page.html >$@

$(BUILD)/obj/mux/formats/html/page.o $(BUILD)/tidy/mux/formats/html/page.c.ok: $(PAGE_BYTES)

# Debian's eslint finds its modules only through NODE_PATH when node itself comes from elsewhere.
.PHONY: check-scripts
run-lint: check-scripts
check-scripts:
	@NODE_PATH=/usr/share/nodejs eslint --no-eslintrc --config mux/formats/html/eslintrc.json --format unix mux/formats/html tests/peers/page
