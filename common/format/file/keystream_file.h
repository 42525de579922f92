/* SPDX-License-Identifier: MIT */
/* Either copy of a keystream, as docs/specification/keystream.md lays it out. */
#ifndef QL_COMMON_FORMAT_FILE_KEYSTREAM_FILE_H
#define QL_COMMON_FORMAT_FILE_KEYSTREAM_FILE_H

#include "common/base/sha256.h"
#include "common/format/file/seal.h"

#define QL_KEYSTREAM_PIECES_MIN 16ULL
#define QL_KEYSTREAM_PIECES_MAX (1ULL << 40)

enum ql_keystream_copy { QL_COPY_HOST, QL_COPY_AUDITOR };

/* Segments take their pieces from the front, and streams from the back. */
struct ql_keystream_header {
	enum ql_keystream_copy copy;
	char name[QL_NAME_MAX + 1];
	uint8_t id[QL_KEYSTREAM_ID_BYTES];
	uint64_t pieces;
	uint64_t burnt; /* from the front */
	uint64_t streams; /* and so burnt from the back */
	char log[QL_LOG_NAME_MAX + 1]; /* that it serves; empty until its first stream */
};

struct ql_keystream_file {
	int fd; /* -1 if closed */
	const char *path; /* the caller's */
	struct ql_keystream_header header;
};

/* What a piece is overwritten with. Each follows from the piece, and none from another. */
enum ql_mark {
	QL_MARK_TAKEN = 't', /* it is in the signer's memory */
	QL_MARK_SEALED = 's', /* its segment's seal is on the disk */
	QL_MARK_SPARE = 'u', /* it was taken, and erased unused */
	QL_MARK_LABEL = 'l', /* it opened a stream */
};

/* Makes both copies or neither, with mode 0600. Never overwrites. */
bool ql_keystream_create(const char *host_path, const char *auditor_path,
			 struct ql_keystream_header *header, struct ql_error *error);

/* To burn is to lock out every other signer. Checks the header, and the size. */
bool ql_keystream_file_open(struct ql_keystream_file *file, const char *path, bool to_burn,
			    struct ql_error *error);
void ql_keystream_file_close(struct ql_keystream_file *file);
/* Fails, with advice, if it is the other copy. */
bool ql_keystream_file_is(const struct ql_keystream_file *file, enum ql_keystream_copy copy,
			  struct ql_error *error);

/* Any thread may read. Fails at a piece of zeros, which is a hole in the file and no secret. */
bool ql_keystream_read(const struct ql_keystream_file *file, uint64_t first,
		       struct ql_block *pieces, size_t count, struct ql_error *error);
/* The same for the host's copy as an auditor gets it, which may hold anything. */
bool ql_keystream_read_burnt(const struct ql_keystream_file *file, uint64_t first,
			     struct ql_block *pieces, size_t count, struct ql_error *error);
/* These two write in place, and sync. */
bool ql_keystream_overwrite(const struct ql_keystream_file *file, uint64_t first,
			    const struct ql_block *marks, size_t count, struct ql_error *error);
bool ql_keystream_store_header(const struct ql_keystream_file *file, struct ql_error *error);

static inline uint64_t ql_keystream_unburnt(const struct ql_keystream_header *header)
{
	return header->pieces - header->burnt - header->streams;
}

/* These two are false if there is no memory. mark may be piece. */
bool ql_keystream_mark(struct ql_sha256 *sha256, enum ql_mark kind, const struct ql_block *piece,
		       struct ql_block *mark);
/*
 * Turns the stream's own piece into its root, and completes its label, which must have its number
 * and its salt. A keystream that comes back from a backup has the same pieces again, and only the
 * salt keeps them from becoming the same keys.
 */
bool ql_keystream_root(struct ql_sha256 *sha256, const struct ql_keystream_header *header,
		       struct ql_label *label, struct ql_block *piece);

#endif
