#include "capture/bpf/outside.h"

#include <sys/uio.h>

#include "common/base/units.h"

#define MOST_PIECE_BYTES (32 * MIB) // A process can make up thousands of frames with huge tables of lines.

static pid_t thread_in_hand;

struct copy_writer outside_begin(uint32_t tid, struct buffer *pieces)
{
	thread_in_hand = (pid_t)tid;
	pieces->size = 0;
	return (struct copy_writer){ pieces };
}

bool read_user(void *out, __u32 size, __u64 address)
{
	const struct iovec local = { out, size }, remote = { (void *)(uintptr_t)address, size };
	if (process_vm_readv(thread_in_hand, &local, 1, &remote, 1, 0) == (ssize_t)size)
		return true;
	memset(out, 0, size);
	return false;
}

__u64 user_word(__u64 address)
{
	__u64 word;
	read_user(&word, sizeof(word), address);
	return word;
}

bool append_piece(struct copy_writer *writer, const struct piece *piece, __u64 address)
{
	size_t size = sizeof(*piece) + ALIGN_UP(piece->size, sizeof(__u64));
	if ((writer->is_full |= writer->pieces->size + size > MOST_PIECE_BYTES))
		return false;
	struct piece *out = (void *)buffer_extend(writer->pieces, size);
	*out = *piece;
	if (!piece->size || read_user(out + 1, piece->size, address))
		return true;
	writer->pieces->size -= size;
	return false;
}
