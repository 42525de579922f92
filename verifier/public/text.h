/* SPDX-License-Identifier: MIT */
/* One file of a log, as bytes that can be read at any offset. */
#ifndef QL_VERIFIER_PUBLIC_TEXT_H
#define QL_VERIFIER_PUBLIC_TEXT_H

#include "common/format/public/entry.h"
#include "verifier/input/files.h"
#include "verifier/judge/session.h"
#include "verifier/public/scheme.h"
#include "verifier/result/place.h"

#define QL_INDEXED_MAX (1U << 24) /* records */

/* An offset, and the number of the line that it is in. */
struct ql_mark {
	uint64_t offset;
	uint64_t line;
};

struct ql_indexed {
	uint32_t head;
	uint32_t line;
	uint64_t offset;
};

struct ql_text {
	const struct ql_file *stored;
	struct ql_file file; /* a view of that, or if it is compressed, of its text in the spool */
	struct ql_input description;
	bool is_live;
	bool has_batch; /* that is authentic */
	bool has_volume; /* some seal's batch is looked for in it */
	size_t input;
	struct ql_indexed *index; /* by head, then offset. Only damage calls for it */
	size_t indexed;
	bool has_index;
};

/* What reading needs. After any false from a call here, the run has stopped. */
struct ql_desk {
	struct ql_session *session;
	const uint8_t *log; /* its id */
	uint8_t *buffer; /* holds any batch that fits into a text that was prepared */
	struct ql_checker *checker;
	struct ql_gatherer *gatherer; /* gets all that ql_text_pass() passes */
	size_t capacity;
};

/* Decompresses the file if need be. A failure of this one does not stop the run. */
bool ql_text_prepare(struct ql_desk *desk, struct ql_text *text, const struct ql_file *stored,
		     struct ql_error *error);
/* Among the inputs. */
void ql_text_enter(const struct ql_desk *desk, struct ql_text *text);
void ql_text_drop_index(struct ql_text *text);

/* Into the desk's buffer. */
bool ql_text_read(const struct ql_desk *desk, const struct ql_text *text, uint64_t offset,
		  size_t size);
/* The head of a batch there, of at most that length. False if the text ends before. */
bool ql_text_head(const struct ql_desk *desk, const struct ql_text *text, uint64_t offset,
		  uint64_t length, uint32_t *head);
/* Whether the batch's first record is there. */
bool ql_text_has_head(const struct ql_desk *desk, const struct ql_text *text, uint64_t offset,
		      const struct ql_public_seal *seal);

/* Whether all of it is. Then it is in the desk's buffer. */
enum ql_judgement ql_text_check(const struct ql_desk *desk, const struct ql_text *text,
				uint64_t offset, const struct ql_public_seal *seal);
/* Whether an LF is at offset, or the file's end. Leaves the buffer alone. */
bool ql_text_ends_line(const struct ql_desk *desk, const struct ql_text *text, uint64_t offset);

/* Moves mark on to end, or over at most so many records, and returns those that it passed. */
struct ql_extent ql_text_pass(const struct ql_desk *desk, const struct ql_text *text,
			      struct ql_mark *mark, uint64_t end, uint64_t most);
/* The place between two marks. ends_line says whether an LF precedes the second. */
struct ql_place ql_text_place(const struct ql_text *text, struct ql_mark from, struct ql_mark to,
			      bool ends_line);

/* The first entry of the index that has this head at offset or later, or else the next entry. */
size_t ql_text_look_up(const struct ql_desk *desk, struct ql_text *text, uint32_t head,
		       uint64_t offset);

#endif
