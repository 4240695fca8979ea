#include "common/ipc/queue.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/base/cursor.h"
#include "common/base/error.h"
#include "common/base/memory.h"
#include "tests/support/shell.h"

// A message is its number, its size, then a byte that depends on the number, repeated.
enum { MESSAGE_HEADER = 8, MOST_HELD = 5 };

static void fill_message(uint8_t *bytes, uint32_t number, uint32_t size)
{
	memset(bytes, (int)(number * 7), size);
	memcpy(bytes, (uint32_t[]){ number, size }, MESSAGE_HEADER);
}

static bool message_is_whole(const uint8_t *bytes)
{
	uint32_t size = load_u32(bytes + 4) - MESSAGE_HEADER;
	const uint8_t *body = bytes + MESSAGE_HEADER;
	return body[0] == (uint8_t)(load_u32(bytes) * 7) && !memcmp(body, body + 1, size - 1);
}

static struct queue_writer *open_writer(int socket)
{
	struct error err;
	struct queue_writer *writer = queue_writer_open(socket, 0, &err);
	if (!writer)
		_exit(1);
	return writer;
}

static void write_messages(struct queue_writer *writer, unsigned seed, uint32_t count)
{
	static uint8_t message[65536];
	for (uint32_t number = 0; number < count; number++) {
		uint32_t size =
			MESSAGE_HEADER + 1 + (uint32_t)rand_r(&seed) % (rand_r(&seed) % 4 ? 200 : 65000);
		fill_message(message, number, size);
		if (!queue_write(writer, message, size))
			_exit(2);
		if (rand_r(&seed) % 8 == 0)
			queue_flush(writer);
	}
	queue_flush(writer);
}

// Forks. The child gets one end of a new socket and returns 0; the parent gets the other.
static pid_t fork_peer(int *socket)
{
	int ends[2];
	cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	pid_t pid = fork();
	close(ends[!pid]);
	*socket = ends[pid != 0];
	return pid;
}

static int wait_for(pid_t pid)
{
	int status = -1;
	waitpid(pid, &status, 0);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

// Reads to the end, holding some messages for a while, and returns how many came whole and in order.
static uint32_t read_messages(int socket, unsigned seed)
{
	struct error err;
	struct queue_reader *reader = queue_reader_open(socket, &err);
	cr_assert_not_null(reader);
	const uint8_t *held[MOST_HELD] = { 0 }, *bytes;
	uint32_t held_numbers[MOST_HELD] = { 0 }, count = 0;
	size_t size;
	for (enum queue_result result; (result = queue_read(reader, &bytes, &size)) != QUEUE_CLOSED;) {
		if (result == QUEUE_EMPTY) {
			poll(&(struct pollfd){ queue_reader_fd(reader), POLLIN }, 1, -1);
			continue;
		}
		for (const uint8_t *end = bytes + size; bytes < end; bytes += load_u32(bytes + 4), count++) {
			size_t place = (size_t)rand_r(&seed) % (MOST_HELD * 20);
			if (load_u32(bytes) != count || !message_is_whole(bytes))
				cr_assert_fail("message %u is wrong with seed %u", count, seed);
			if (place >= MOST_HELD)
				continue;
			if (held[place] &&
			    (load_u32(held[place]) != held_numbers[place] || !message_is_whole(held[place])))
				cr_assert_fail("held message %u was overwritten", held_numbers[place]);
			if (held[place])
				queue_release(reader, held[place]);
			queue_hold(reader, held[place] = bytes);
			held_numbers[place] = count;
		}
	}
	queue_reader_close(reader);
	return count;
}

Test(queue, messages_cross_whole_and_in_order_through_many_laps_of_a_small_queue, .timeout = 100)
{
	for (unsigned seed = 1; seed <= 4; seed++) {
		int socket;
		pid_t writer = fork_peer(&socket);
		if (!writer) {
			write_messages(open_writer(socket), seed, 20000);
			_exit(0);
		}
		cr_expect_eq(read_messages(socket, seed), 20000);
		cr_expect_eq(wait_for(writer), 0);
	}
}

Test(queue, a_writer_killed_in_mid_write_leaves_only_whole_messages, .timeout = 100)
{
	for (unsigned seed = 1; seed <= 30; seed++) {
		int socket;
		pid_t pid = fork_peer(&socket);
		if (!pid) {
			struct queue_writer *writer = open_writer(socket);
			write_messages(writer, seed, seed * 37);
			uint8_t *room = queue_reserve(writer, 60000);
			if (room)
				memset(room, 0xee, 30000);
			raise(SIGKILL);
		}
		cr_expect_eq(read_messages(socket, seed), seed * 37);
		cr_expect_eq(wait_for(pid), 128 + SIGKILL);
	}
}

Test(queue, a_waiting_writer_learns_that_the_reader_has_gone, .timeout = 100)
{
	int socket;
	pid_t writer = fork_peer(&socket);
	if (!writer)
		write_messages(open_writer(socket), 1, UINT32_MAX);
	struct error err;
	queue_reader_close(queue_reader_open(socket, &err));
	cr_expect_eq(wait_for(writer), 2);
}

Test(queue, reserving_never_waits_and_a_reader_that_keeps_up_keeps_to_two_blocks, .timeout = 100)
{
	int ends[2];
	struct error err;
	cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	cr_assert_eq(write(ends[1], "", 1),
		     1); // The reader's greeting, early, so that one process can be both.
	struct queue_writer *writer = queue_writer_open(ends[0], 0, &err);
	struct queue_reader *reader = queue_reader_open(ends[1], &err);
	const uint8_t *base, *bytes;
	size_t size, furthest = 0;
	queue_reader_memory(reader, &base, &size);
	for (int i = 0; i < 1000; i++) {
		cr_assert_not_null(queue_reserve(writer, 50000));
		queue_commit(writer, 50000);
		queue_flush(writer);
		while (queue_read(reader, &bytes, &size) == QUEUE_BYTES)
			furthest = MAX(furthest, (size_t)(bytes + size - base));
	}
	cr_expect_leq(furthest, 2 * QUEUE_BLOCK_BYTES);

	size_t blocks = 0;
	for (; queue_reserve(writer, QUEUE_BLOCK_BYTES); blocks++)
		queue_commit(writer, QUEUE_BLOCK_BYTES);
	cr_expect_eq(blocks, QUEUE_MIN_BLOCKS - 1);
	cr_expect_eq(queue_room(writer), 0);
	queue_writer_close(writer);
	queue_reader_close(reader);
}
