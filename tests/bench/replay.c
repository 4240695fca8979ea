// usage: replay RAW_STREAM CPUS PROCESSES SAMPLES > stream
//
// Stands in for a machine larger than any at hand. It deals the samples of one recorded process out to
// that many copies of it on that many CPUs, each CPU at 1 kHz, in rounds as capture would write them.
#include "common/base/units.h"
#include "common/perf/sample.h"
#include "common/perf/sideband.h"
#include "common/stream/reader.h"
#include "common/stream/stream_writer.h"

enum { FIRST_PID = 100000, TICKS_PER_ROUND = 8 };

struct replay {
	const struct recording *recording;
	ARRAY(struct sideband) mappings;
	ARRAY(struct sample) samples;
	struct arena arena;
	struct stream_writer writer;
	struct buffer record;
	uint64_t cpus, processes, sample_count;
};

static void write_record(struct replay *replay)
{
	stream_writer_write(&replay->writer, replay->record.bytes, replay->record.size);
	replay->record.size = 0;
}

// Records of a mapped file stay valid, so nothing is copied.
static void load(struct replay *replay, struct stream_reader *reader)
{
	struct error unused;
	struct item item;
	for (struct record record; stream_reader_next(reader, &record) == READ_RECORD &&
				   item_decode(replay->recording, &record, &replay->arena, &item, &unused);) {
		if (item.kind == ITEM_SAMPLE)
			ARRAY_PUSH(&replay->samples, item.sample);
		if (item_is_sideband(&item, PERF_RECORD_MMAP))
			ARRAY_PUSH(&replay->mappings, item.sideband);
	}
}

static void start_processes(struct replay *replay)
{
	for (uint32_t pid = FIRST_PID; pid < FIRST_PID + replay->processes; pid++) {
		const struct sideband name = {
			PERF_RECORD_COMM,       0, replay->recording->events.items, pid, pid,
			.comm.name = "replayed"
		};
		sideband_encode(&name, &replay->record);
		ARRAY_EACH (mapping, &replay->mappings) {
			mapping->pid = mapping->tid = pid;
			mapping->time = 0;
			sideband_encode(mapping, &replay->record);
		}
		write_record(replay);
	}
}

static void write_round(struct replay *replay, uint64_t first_tick)
{
	for (uint32_t cpu = 0; cpu < replay->cpus; cpu++) {
		for (uint64_t tick = first_tick; tick < first_tick + TICKS_PER_ROUND; tick++) {
			uint64_t number = tick * replay->cpus + cpu;
			if (number >= replay->sample_count)
				break;
			struct sample sample = replay->samples.items[number % replay->samples.count];
			sample.pid = sample.tid =
				FIRST_PID + (uint32_t)(hash_u64(number) % replay->processes);
			sample.cpu = cpu;
			sample.time = NS_PER_SECOND + tick * NS_PER_MS + cpu;
			sample_encode(&sample, &replay->record);
			write_record(replay);
		}
	}
	marker_encode(RECORD_FINISHED_ROUND, &replay->record);
	write_record(replay);
}

static bool run(struct replay *replay, char **argv, struct error *err)
{
	if (!parse_count(argv[2], &replay->cpus) || !parse_count(argv[3], &replay->processes) ||
	    !parse_count(argv[4], &replay->sample_count) || !replay->cpus || !replay->processes)
		return fail_misuse(err, "CPUS, PROCESSES and SAMPLES are counts");
	struct stream_reader *reader = stream_reader_open(&(struct endpoint){ argv[1], -1 }, err);
	if (!reader || !stream_writer_open(&replay->writer, &(struct endpoint){ "-", -1 }, err))
		return false;
	replay->recording = stream_reader_recording(reader);
	load(replay, reader);
	if (!replay->samples.count)
		return fail(err, "%s has no samples", argv[1]);
	recording_encode(replay->recording, &replay->record);
	start_processes(replay);
	for (uint64_t tick = 0; tick * replay->cpus < replay->sample_count; tick += TICKS_PER_ROUND)
		write_round(replay, tick);
	note_encode_end(replay->recording, UNSPOOL__END__OUTCOME__COMPLETE, NULL, &replay->record);
	write_record(replay);
	return stream_writer_commit(&replay->writer, err);
}

int main(int argc, char **argv)
{
	static struct replay replay;
	struct error err;
	bool done = argc == 5 ? run(&replay, argv, &err)
			      : fail_misuse(&err, "usage: replay RAW_STREAM CPUS PROCESSES SAMPLES");
	return done ? EXIT_OK : error_report(&err);
}
