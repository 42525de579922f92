/* SPDX-License-Identifier: MIT */
/*
 * Finds which of a log's files holds which of its sealed bytes, for every kind of log whose seals
 * lie beside it. Names only give the order in which files are tried: the bytes decide. The answer
 * proves nothing, since the source checks each segment again where it is said to be.
 *
 * A file is tried against a bounded number of stretches, so the work grows with the files and not
 * with their square.
 */
#ifndef QL_VERIFIER_INPUT_LOCATOR_H
#define QL_VERIFIER_INPUT_LOCATOR_H

#include "verifier/input/files.h"

/* A segment, as its seal gives it. The head is a short hash of its first bytes. */
struct ql_sealed_range {
	uint64_t offset, length;
	uint32_t head;
};

/* Segments that follow each other in one file. */
struct ql_stretch {
	uint64_t start, end;
	struct ql_sealed_range first, last; /* of those that have bytes; all zero if none has */
	bool may_go_on; /* in the file of the stretch before it */
	bool ends_file; /* its signer then left the file */
	bool may_be_cut; /* a copytruncate may have lost its end */

	/* The locator's. */
	size_t file; /* or QL_NONE */
	bool is_seen; /* one of its heads is in the next stretch's file */
};

struct ql_located {
	const struct ql_file *file;
	const void *owner; /* what the source knows it by */
	bool is_operand; /* the auditor has named it */

	/* The locator's. */
	size_t stretch; /* the first that it holds, or QL_NONE */
	bool is_empty;
};

/* What a kind of log supplies. One file is open at a time, and is read at rising offsets. */
struct ql_prober {
	void (*open)(void *context, const void *owner);
	/* The head of a segment there, of at most that length. False if the file ends before. */
	bool (*head)(void *context, uint64_t offset, uint64_t length, uint32_t *head);
	/* Whether the stretch's last segment is authentic where its seal says. */
	bool (*check)(void *context, size_t stretch);
	void (*close)(void *context); /* may be NULL */
};

struct ql_locator {
	const struct ql_prober *prober;
	void *context;
	struct ql_files *listed; /* is told of the files that are left out */
	struct ql_stretch *stretches; /* oldest first */
	size_t stretch_count;
	struct ql_located *files; /* oldest first, by their names, and candidates before all */
	size_t file_count;
};

/*
 * Takes copies, and candidates that fit nowhere, out of the files, and moves the other candidates
 * to their places. Then pairs files and stretches. False if memory ran out.
 */
bool ql_locate(struct ql_locator *locator);

#endif
