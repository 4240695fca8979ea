# make fuzz runs each target of tests/fuzz under libFuzzer, ASan and UBSan for FUZZ_SECONDS.
# FUZZ='stream jitdump' picks targets. Corpora and the inputs that failed stay in build/fuzz.

FUZZ_TARGETS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ ?= $(FUZZ_TARGETS)
FUZZ_SECONDS ?= 300
FUZZ_CC ?= clang
FUZZ_CFLAGS := -O1 -g -fsanitize=fuzzer-no-link -Wno-error -Wno-unknown-warning-option
FUZZ_BUILD := build/fuzz

.PHONY: fuzz
fuzz:
	$(if $(filter-out $(FUZZ_TARGETS),$(FUZZ)),$(error FUZZ must be among: $(FUZZ_TARGETS)))
	@scripts/setup.sh build test fuzz
	@$(MAKE) $(BUILD)/tests/fuzz/seeds
	@$(MAKE) BUILD=$(FUZZ_BUILD) CC='$(FUZZ_CC)' SANITIZE=1 CFLAGS='$(FUZZ_CFLAGS)' $(FUZZ:%=$(FUZZ_BUILD)/targets/%)
	@FUZZ_FOLDER='$(abspath $(FUZZ_BUILD))' $(BUILD)/tests/fuzz/seeds
	@scripts/fuzz.sh $(FUZZ_BUILD) $(FUZZ_SECONDS) $(FUZZ)

$(eval $(call test_rule,fuzz/seeds))

$(BUILD)/targets/%: $(BUILD)/obj/tests/fuzz/%.o $(STAGES:%=$(BUILD)/lib/%.a) $(SHARED_ARCHIVES)
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(LINK) -fsanitize=fuzzer $^ $(LIBRARIES) -o $@
