// Writes the inputs from which each fuzzer starts to $FUZZ_FOLDER/seeds/TARGET.
#include <dwarf.h>

#include "tests/support/shell.h"
#include "tests/support/shop.h"
#include "tests/support/synth.h"

// Takes all files of the scratch folder.
static void publish(const char *target)
{
	run_ok("seeds=${FUZZ_FOLDER:?}/seeds/%s; rm -rf \"$seeds\"; mkdir -p \"$seeds\"; cp -- * \"$seeds\"",
	       target);
}

static void publish_texts(const char *target, const char *const *texts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		scratch_write(text_of("%zu", i), texts[i], strlen(texts[i]));
	publish(target);
}

static void add_tracepoint_sample(struct synth *synth)
{
	uint32_t event =
		synth_tracepoint(
			synth, "demo:hit", 7,
			"\tfield:char comm[8];\toffset:8;\tsize:8;\tsigned:0;\n"
			"\tfield:long state;\toffset:16;\tsize:8;\tsigned:1;\n"
			"\tfield:__data_loc char[] path;\toffset:24;\tsize:4;\tsigned:0;\n",
			"\"%s %s %ld %s\", REC->comm, __get_str(path), REC->state / 2, REC->state & 3 ? "
			"__print_flags(REC->state & 3, \"|\", { 1, \"S\" }, { 2, \"D\" }) : \"R\"")
			->index;
	const uint32_t payload[] = { 7, 10, 'a', 0, 3, 0, 4 << 16 | 28, '/' };
	synth_sample(synth, .event = event, .pid = 10, .raw = payload, .raw_size = sizeof(payload));
}

static struct synth varied_stream(enum stream_kind kind)
{
	struct synth synth = synth_start(kind);
	synth_event(&synth, "cpu-clock",
		    PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_READ | PERF_SAMPLE_REGS_USER |
			    PERF_SAMPLE_STACK_USER);
	synth_event(&synth, "page-faults", PERF_SAMPLE_ADDR)->leader = 0;
	recording_set_command_line(&synth.recording, (char *[]){ "perf", "--call-graph", "dwarf", NULL });
	struct build_id id = build_id_from("12345678", 8);
	recording_add_build_id(&synth.recording, "/app", &id, false);
	synth_exec(&synth, 10, "app");
	synth_mmap(&synth, 10, "/app", 0x400000);
	synth_fork(&synth, 10, 10, 11);
	const uint64_t words[20] = { 1 };
	synth_sample(&synth, .pid = 10, .chain = CHAIN(CONTEXT_USER_DEFERRED, 1), .registers = words,
		     .dump = words, .dump_size = 20, .wait = &(struct wait){ 0 });
	synth_deferred(&synth, 10, 10, 1, CHAIN(0x400100));
	synth_round(&synth);
	synth_sample(&synth, .event = 1, .pid = 10);
	add_tracepoint_sample(&synth);
	synth_lost(&synth, 3);
	synth_exit(&synth, 10, 11);
	return synth;
}

Test(seeds, stream)
{
	SCOPED_SYNTH struct synth ours = varied_stream(STREAM_RAW), foreign = varied_stream(STREAM_FOREIGN);
	synth_save_pipe(&ours, "ours.pipe");
	synth_save_file(&ours, "ours.data");
	synth_save_pipe(&foreign, "foreign.pipe");
	synth_save_file(&foreign, "foreign.data");
	scratch_write("records", foreign.records.bytes, foreign.records.size);
	run_ok("zstd -q ours.pipe && gzip -k foreign.data && zstd -q --no-check --rm records");

	size_t size;
	const char *packed = scratch_read("records.zst", &size);
	struct perf_event_header header = { RECORD_COMPRESSED, 0, (uint16_t)(sizeof(header) + size) };
	foreign.records.size = 0;
	buffer_append(&foreign.records, &header, sizeof(header));
	buffer_append(&foreign.records, packed, size);
	synth_save_pipe(&foreign, "compressed.pipe");
	publish("stream");
}

Test(seeds, tracepoints)
{
	SCOPED_SYNTH struct synth synth = synth_start(STREAM_FOREIGN);
	add_tracepoint_sample(&synth);
	synth_save_pipe(&synth, "hit");
	publish("tracepoints");
}

Test(seeds, unspool)
{
	save_shop_profile("shop");
	run_ok("zstd -q shop -o shop.unspool");
	publish("unspool");
}

Test(seeds, config)
{
	const char *const texts[] = {
		"duration_ms: 1000 # A comment.\nbuffers { size_kb: 0x100 fill_policy: DISCARD }\n"
		"data_sources { config { name: \"linux.perf\" perf_event_config {\n"
		"  timebase { counter: SW_CPU_CLOCK frequency: 99 timestamp_clock: PERF_CLOCK_BOOTTIME name: 'cpu' }\n"
		"  followers { tracepoint { name: \"sched:sched_switch\" filter: \"prev_state \\x3d= 1\" } period: 1 }\n"
		"  followers { raw_event { type: 4 config: 192 } }\n"
		"  callstack_sampling { scope { target_cmdline: \"app*\" exclude_pid: [1, 2] } kernel_frames: true }\n"
		"  target_cpu: 0 ring_buffer_pages: 64 max_daemon_memory_kb: 100000 } } }\n",
		"\xef\xbb\xbf"
		"data_sources: < config: < name: \"linux.\" 'ftrace'; ftrace_config < ftrace_events: "
		"[\"sched/sched_switch\", \"power/cpu_idle\"] > > >\r\n"
		"data_sources { config { name: \"linux.process_stats\" unknown { a: -1.5e3 } } }\n",
	};
	publish_texts("config", texts, COUNT_OF(texts));
}

Test(seeds, events)
{
	run_ok("cd \"${FUZZ_FOLDER:?}\" && mkdir -p machine/devices/cpu/{format,events} machine/events/sched/sched_{switch,waking} && "
	       "echo 1 >machine/events/sched/sched_switch/id && echo 2 >machine/events/sched/sched_waking/id && "
	       "cd machine/devices/cpu && echo 4 >type && echo config:0-7,32-35 >format/event && "
	       "echo config1:3 >format/edge && echo event=0xcd,edge >events/mem-loads");
	const char *const texts[] = {
		"cycles:upp,r1a8:k,L1-dcache-load-misses",
		"{sched:sched_switch/period=1/,cpu-clock/freq=99,call-graph=dwarf,stack-size=8192/,page-faults}:S",
		"cpu/event=0x3c,edge,name='a b'/u,cpu/mem-loads/,sched:sched_*",
	};
	publish_texts("events", texts, COUNT_OF(texts));
}

Test(seeds, expression)
{
	// clang-format off
	const uint8_t plt_entry[] = { 0, DW_OP_breg7, 1, 8, DW_OP_breg8, 0, DW_OP_lit15, 0, DW_OP_and, 0,
				      DW_OP_lit11, 0, DW_OP_ge, 0, DW_OP_lit3, 0, DW_OP_shl, 0, DW_OP_plus, 0 };
	const uint8_t loop[] = { 4, DW_OP_call_frame_cfa, 0, DW_OP_deref, 0, DW_OP_dup, 0, DW_OP_bra, 1, (uint8_t)-9 };
	// clang-format on
	scratch_write("plt-entry", plt_entry, sizeof(plt_entry));
	scratch_write("loop", loop, sizeof(loop));
	publish("expression");
}

static void append_jit_record(struct buffer *out, uint32_t type, struct chain words, const char *name)
{
	buffer_append_u32(out, type);
	buffer_append_u32(out, (uint32_t)(16 + words.depth * sizeof(uint64_t) + strlen(name) + 1));
	buffer_append_u64(out, out->size); // Any rising time will do.
	buffer_append(out, words.entries, words.depth * sizeof(uint64_t));
	buffer_append(out, name, strlen(name) + 1);
}

Test(seeds, jitdump)
{
	enum { LOAD, MOVE, DEBUG_INFO };
	SCOPED_BUFFER struct buffer dump = { 0 };
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header) };
	buffer_append(&dump, header, sizeof(header));
	append_jit_record(&dump, DEBUG_INFO, CHAIN(0x1000, 1, 0x1004, 12), "app.js");
	append_jit_record(&dump, LOAD, CHAIN(0, 0x1000, 0x1000, 64, 1), "first");
	append_jit_record(&dump, LOAD, CHAIN(0, 0x1010, 0x1010, 16, 2), "second");
	append_jit_record(&dump, MOVE, CHAIN(0, 0x2000, 0x1010, 0x2000, 16, 2), "");
	scratch_write("dump", dump.bytes, dump.size);
	run_ok("printf '1000 40 first\\n0x1010 0x10 second one\\n' >map");
	publish("jitdump");
}
