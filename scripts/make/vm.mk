# Tests on other machines than this one: QEMU guests, and fresh Debian roots. See docs/machines.md.

# GUESTS picks from tests/vm/guests.txt, and CHECKS from tests/vm/checks. Downloads stay in VM_CACHE.
VM_CACHE ?= build/vm/cache

SUITES ?= bookworm trixie
ROOTS ?= build/roots

.PHONY: test-vm test-debian
test-vm:
	@scripts/setup.sh build vm
	+@MAKE='$(MAKE)' VM_CACHE='$(VM_CACHE)' GUESTS='$(GUESTS)' CHECKS='$(CHECKS)' scripts/vm/run.sh

test-debian:
	@scripts/setup.sh debian
	@scripts/test-debian.sh $(ROOTS) $(SUITES)

# This fixture is for arm64 alone, and needs no library's headers.
$(BUILD)/tidy/tests/fixtures/sve.c.ok: LANGUAGE += --target=aarch64-linux-gnu -march=armv8.2-a+sve -ffreestanding
