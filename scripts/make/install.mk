# Installation and packages.

PREFIX ?= /usr/local
MANUAL_PAGES := $(addprefix $(BUILD)/man/,$(addsuffix .1,unspool unspool-record unspool-convert unspool-report \
	unspool-top unspool-list unspool-doctor $(STAGES:%=unspool-%)))

# Each entry is SOURCE:DESTINATION, the latter under PREFIX.
into = $(foreach file,$(2),$(file):$(1)/$(notdir $(file)))
INSTALLED_PROGRAMS := $(call into,bin,$(PROGRAMS)) $(call into,share/doc/unspool/contrib,$(wildcard contrib/*.sh contrib/*.py))
INSTALLED_DATA := $(call into,share/man/man1,$(MANUAL_PAGES)) $(call into,share/doc/unspool,README.md) \
	$(call into,share/doc/unspool/docs,$(wildcard docs/*)) \
	$(call into,share/doc/unspool/contrib,$(filter-out %.sh %.py,$(wildcard contrib/*))) \
	$(call into,share/doc/unspool/protos,protos/perfetto_events.proto) \
	$(call into,share/doc/unspool/examples,$(wildcard examples/*)) \
	$(addprefix packaging/completion.bash:share/bash-completion/completions/,$(filter-out unspool-fetch,$(notdir $(PROGRAMS)))) \
	packaging/completion.zsh:share/zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)/_unspool

.PHONY: install uninstall dist deb

# The pages are made from --help, so the two cannot disagree.
$(BUILD)/man/%.1: $(PROGRAMS) packaging/manual-page.sh packaging/manual-ending.roff
	@mkdir -p $(@D)
	@packaging/manual-page.sh $(BUILD)/bin $* >$@

install_each = for entry in $(2); do \
		install -D -m $(1) "$${entry%:*}" "$(DESTDIR)$(PREFIX)/$${entry\#*:}" || exit; \
	done

install: all $(MANUAL_PAGES)
	@$(call install_each,755,$(INSTALLED_PROGRAMS))
	@$(call install_each,644,$(INSTALLED_DATA))
	@echo "Installed under $(DESTDIR)$(PREFIX)"

uninstall:
	@for entry in $(INSTALLED_PROGRAMS) $(INSTALLED_DATA); do rm -f "$(DESTDIR)$(PREFIX)/$${entry#*:}"; done
	@rm -rf "$(DESTDIR)$(PREFIX)/share/doc/unspool"

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=unspool-$(VERSION)/ -o $(BUILD)/unspool-$(VERSION).tar.gz HEAD

deb:
	@scripts/setup.sh build deb
	@rm -rf $(BUILD)/deb
	@$(MAKE) install PREFIX=/usr DESTDIR=$(BUILD)/deb/debian/unspool
	@packaging/deb.sh $(BUILD)/deb $(VERSION)
