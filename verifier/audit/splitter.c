// SPDX-License-Identifier: MIT
#include "verifier/audit/splitter.h"

#include <string.h>

#include "common/base/array.h"

#define OVERLONG (QL_LINE_MAX + 2) /* even without a CR */
#define HELD_MAX (4 * QL_LINE_MAX)

bool ql_splitter_init(struct ql_splitter *splitter, ql_batch_fn *deliver, void *context)
{
	*splitter = (struct ql_splitter){
		.batch = ql_batch_new(HELD_MAX),
		.held = malloc(HELD_MAX),
		.deliver = deliver,
		.context = context,
	};
	return splitter->batch && splitter->held;
}

void ql_splitter_free(struct ql_splitter *splitter)
{
	ql_batch_free(splitter->batch);
	free(splitter->held);
	*splitter = (struct ql_splitter){ 0 };
}

/* Of an overlong line, keeps what makes it garbled, and what may be a line behind a run of NULs. */
static void shorten(struct ql_splitter *splitter)
{
	uint8_t *held = splitter->held, *end = held + splitter->size;
	uint8_t *nul = memrchr(held, '\0', splitter->size);
	/* A line that waits for its continuation has its LF, and its start is all that is known. */
	uint8_t *feed = memchr(held, '\n', splitter->size);

	if (nul && (!feed || nul < feed) && (feed ? feed : end) - nul <= OVERLONG) {
		splitter->size = (size_t)(end - nul);
		memmove(held, nul, splitter->size);
	} else if (!feed) {
		splitter->size = OVERLONG;
		memset(held, '?', OVERLONG);
		held[0] = nul ? '\0' : '?';
	}
}

static bool drain(struct ql_splitter *splitter, enum ql_sequel sequel)
{
	size_t done = 0, taken;

	while ((taken = ql_batch_parse(splitter->batch, splitter->held + done,
				       splitter->size - done, sequel))) {
		if (!splitter->deliver(splitter->context, splitter->batch)) {
			splitter->size = 0;
			return false;
		}
		done += taken;
	}
	splitter->size -= done;
	memmove(splitter->held, splitter->held + done, splitter->size);
	if (splitter->size > OVERLONG)
		shorten(splitter);
	return true;
}

bool ql_splitter_feed(struct ql_splitter *splitter, const uint8_t *text, size_t size,
		      enum ql_sequel sequel)
{
	do {
		size_t piece = QL_MIN(size, HELD_MAX - splitter->size);

		memcpy(splitter->held + splitter->size, text, piece);
		splitter->size += piece;
		text += piece;
		size -= piece;
		if (!drain(splitter, size ? QL_MORE_FOLLOWS : sequel))
			return false;
	} while (size);
	return true;
}
