# The BPF program. clang compiles it once for all architectures, and its bytes go inside unspool-capture.
# make BPF=0 needs neither clang nor libbpf, and gives a capture that copies stacks only with perf's dump.

BPF_CC ?= clang
BPF_SOURCE := capture/bpf/kernel/copy.bpf.c
BPF_OBJECT := $(BUILD)/generated/capture/bpf/copy.bpf.o
BPF_LANGUAGE := -target bpf -mcpu=v3 -std=gnu11 -I. -idirafter /usr/include/$(shell uname -m)-linux-gnu

# libbpf relocates the program by its BTF, which only -g makes.
$(BPF_OBJECT): $(BPF_SOURCE) $(wildcard capture/bpf/kernel/*.h capture/bpf/layout.h capture/bpf/*/layout.h) \
		| $(BUILD)/packages-checked
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(BPF_CC) $(BPF_LANGUAGE) -Wall $(filter -Werror,$(WARNINGS)) -O2 -g -fdebug-compilation-dir=. -c $< -o $@

$(BPF_OBJECT:.o=.inc): $(BPF_OBJECT)
	@od -An -v -tu1 $< | sed 's/[0-9]\+/&,/g' >$@

$(BUILD)/obj/capture/bpf/program.o $(BUILD)/tidy/capture/bpf/program.c.ok: $(BPF_OBJECT:.o=.inc)
$(BUILD)/tidy/$(BPF_SOURCE).ok: LANGUAGE := $(BPF_LANGUAGE)

# A change of BPF between two builds remakes the files that are compiled differently, and relinks capture.
# The stamp is made at once, since make would take a missing one for an intermediate file that it can skip.
BPF_STAMP := $(BUILD)/generated/bpf-$(BPF)
$(if $(wildcard $(BPF_STAMP)),,$(shell mkdir -p $(BUILD)/generated && rm -f $(BUILD)/generated/bpf-? && touch $(BPF_STAMP)))
$(addprefix $(BUILD)/obj/,common/system/bpf_access.o capture/bpf/stack_copier.o tests/support/bpf.o tests/bpf/kernel_types.o): $(BPF_STAMP)

# This fixture reads CPython's own headers.
$(BUILD)/tidy/tests/fixtures/python/offsets.c.ok: LANGUAGE += $(patsubst %,-isystem %,$(wildcard /usr/include/python3*))
