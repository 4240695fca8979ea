# make             build the programs into build/bin
# make demo        install what is missing, build, and profile a bundled example
# make test        install what is missing, build, and run the tests (TESTS=ipc picks folders of tests/)
# make test-peers  check against perf, other toolchains and ../shared
# make test-vm     check on arm64 and older kernels under QEMU; make test-debian in fresh Debian roots
# make lint        check formatting and run the static analysers; make format mends the former
# make bench       compare speed with perf and samply; make soak and make fuzz are the long stress runs
# make install     install under PREFIX (and DESTDIR); also make uninstall, make dist and make deb
# Add SANITIZE=1 to build with ASan and UBSan into build/sanitize, and WERROR=1 to make warnings errors.
# Add BPF=0 to build without clang and libbpf; stacks are then copied only with perf's dump.

VERSION := 0.1.0
BUILD := $(if $(SANITIZE),build/sanitize,build)
BPF ?= 1
STAGES := capture unwind symbolize mux
FOLDERS := $(STAGES) report fetch driver

MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL)$(filter -j%,$(MAKEFLAGS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
.DELETE_ON_ERROR:
.SECONDARY:

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
	$(if $(shell $(CC) --version 2>/dev/null | grep clang),,-Wno-format-truncation) -Wno-missing-field-initializers $(if $(WERROR)$(CI),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -DUNSPOOL_VERSION='"$(VERSION)"' -DUNSPOOL_HAS_BPF=$(BPF) -I. -isystem $(BUILD)/generated
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(SANITIZERS) -ffunction-sections -fdata-sections $(CPPFLAGS) $(CFLAGS)

# Each program keeps only the libraries that it calls, so capture has no libdw or libunwind, and
# only unspool-fetch has libdebuginfod.
LIBRARIES := $(if $(filter 0,$(BPF)),,-lbpf) -ldw -lelf -ldebuginfod -lseccomp -lunwind-generic -liberty -ltraceevent -lpcre2-8 -lprotobuf-c -lzstd -llzma -ldeflate -lz -lm -ldl -pthread
LINK = $(CC) $(SANITIZERS) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed

LEFT_OUT := %.bpf.c $(addprefix capture/bpf/,$(if $(filter 0,$(BPF)),program.c kernel_types.c,program_absent.c))
sources = $(filter-out $(LEFT_OUT),$(sort $(shell find $(1) -name '*.c' ! -name main.c)))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
program = $(BUILD)/bin/$(if $(filter driver,$(1)),unspool,unspool-$(1))

GENERATED := $(patsubst %.proto,$(BUILD)/generated/%.pb-c.c,$(wildcard protos/*.proto))
SHARED_ARCHIVES := $(BUILD)/lib/common.a $(BUILD)/lib/protos.a
PROGRAMS := $(foreach folder,$(FOLDERS),$(if $(wildcard $(folder)/main.c),$(call program,$(folder))))

.PHONY: all demo test run-tests test-peers lint format clean
all: $(PROGRAMS)

$(BUILD)/packages-checked: scripts/packages/build.txt
	@scripts/setup.sh --check build
	@mkdir -p $(@D) && touch $@

$(BUILD)/generated/%.pb-c.c: %.proto | $(BUILD)/packages-checked
	@mkdir -p $(@D)
	@protoc --c_out=$(BUILD)/generated $<

# -MD, not -MMD: the generated headers count as system headers.
$(BUILD)/obj/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(COMPILE) -MD -MP -c $< -o $@

$(BUILD)/generated/%.o: $(BUILD)/generated/%.c $(GENERATED)
	@$(COMPILE) -w -c $< -o $@

$(BUILD)/lib/%.a:
	@mkdir -p $(@D)
	@rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/lib/protos.a: $(GENERATED:.c=.o)
$(foreach folder,common $(FOLDERS),$(eval $(BUILD)/lib/$(folder).a: $(call objects,$(call sources,$(folder)))))

define program_rule
$(call program,$(1)): $(BUILD)/obj/$(1)/main.o $(BUILD)/lib/$(1).a $(SHARED_ARCHIVES)
	@mkdir -p $$(@D)
	@echo "  LD  $$@"
	@$$(LINK) -Wl,--gc-sections $$^ $$(LIBRARIES) -o $$@
endef
$(foreach folder,$(FOLDERS),$(eval $(call program_rule,$(folder))))

# Each folder of tests/ is one Criterion program. Fixtures are compiled by the tests that use them.
TEST_FOLDERS := $(filter-out support fixtures fuzz bench,$(notdir $(patsubst %/,%,$(sort $(dir $(wildcard tests/*/*.c))))))
TESTS ?= $(filter-out peers,$(TEST_FOLDERS))

$(BUILD)/lib/support.a: $(call objects,$(call sources,tests/support))

define test_rule
$(BUILD)/tests/$(1): $(call objects,$(call sources,tests/$(1))) $(BUILD)/lib/support.a \
		$(FOLDERS:%=$(BUILD)/lib/%.a) $(SHARED_ARCHIVES)
	@mkdir -p $$(@D)
	@$$(LINK) $$^ -lcriterion $$(LIBRARIES) -o $$@
endef
$(foreach folder,$(TEST_FOLDERS),$(eval $(call test_rule,$(folder))))

run-tests: all $(TESTS:%=$(BUILD)/tests/%)
	@scripts/run-tests.sh $(BUILD) $(TESTS)

test:
	@scripts/setup.sh build test
	@$(MAKE) run-tests

test-peers:
	@scripts/setup.sh build test
	@scripts/setup.sh peers
	@$(MAKE) run-tests TESTS=peers

demo:
	@scripts/setup.sh build
	@$(MAKE) all
	@scripts/demo.sh $(BUILD)

include $(wildcard scripts/make/*.mk)

clean:
	rm -rf build

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
