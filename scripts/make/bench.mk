# Benchmarks and the soak run. They want an idle machine and root, and are not part of CI.
# BENCH='convert live' picks parts of scripts/bench/speed.sh. BASELINE=FOLDER adds a comparison with the
# programs of another build, such as the last release's build/bin.

WITH_PROGRAMS = PATH="$(abspath $(BUILD))/bin:$(abspath $(BUILD))/bench:$$PATH"

.PHONY: bench soak bench-programs
bench: bench-programs
	@$(WITH_PROGRAMS) scripts/bench/speed.sh $(BENCH)
	@$(if $(BASELINE),$(WITH_PROGRAMS) scripts/bench/baseline.sh $(BASELINE))
	@$(if $(BENCH),,$(WITH_PROGRAMS) scripts/bench/completeness.sh)
	@$(if $(BENCH),,$(WITH_PROGRAMS) scripts/bench/stack_copy.sh)
	@$(if $(BENCH),,$(WITH_PROGRAMS) scripts/bench/python.sh)
	@$(if $(BENCH),,$(WITH_PROGRAMS) scripts/bench/symbolizers.sh)
	@$(if $(BENCH),,$(WITH_PROGRAMS) scripts/bench/large.sh)
	@$(if $(BENCH),,$(WITH_PROGRAMS) scripts/bench/attach.sh)
	@$(if $(BENCH),,$(WITH_PROGRAMS) scripts/bench/cache.sh)
	@$(if $(BENCH),,$(WITH_PROGRAMS) scripts/bench/debug_info.sh)
	@$(if $(BENCH),,$(WITH_PROGRAMS) scripts/bench/formats.sh)
	@$(if $(BENCH),,$(WITH_PROGRAMS) scripts/bench/report.sh)

soak: bench-programs
	@$(WITH_PROGRAMS) scripts/bench/soak.sh

bench-programs:
	@scripts/setup.sh build test bench
	@$(MAKE) all $(BUILD)/bench/replay

$(BUILD)/bench/replay: $(BUILD)/obj/tests/bench/replay.o $(SHARED_ARCHIVES)
	@mkdir -p $(@D)
	@$(LINK) $^ $(LIBRARIES) -o $@
