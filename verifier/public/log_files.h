/* SPDX-License-Identifier: MIT */
/* A log's files, their signature files, and which of the seals' file numbers is which file. */
#ifndef QL_VERIFIER_PUBLIC_LOG_FILES_H
#define QL_VERIFIER_PUBLIC_LOG_FILES_H

#include "verifier/public/text.h"

/* A file number that has records, as its seals claim it. Only a hint: nothing here is checked. */
struct ql_volume {
	struct ql_public_seal first, last;
	size_t text; /* index into texts, or QL_NONE */
};

struct ql_public_files {
	struct ql_files listed; /* the log's files, as they are stored */
	struct ql_text *texts; /* oldest first */
	size_t text_count;
	struct ql_files signatures;
	size_t first_signatures; /* among the inputs */
	struct ql_volume *volumes; /* by rising number */
	size_t volume_count;
	uint64_t newest_number;
	uint64_t first_kept; /* files with lower numbers have been pruned */
	uint64_t cut_bytes; /* that an excerpt lacks at the start of its first text */
};

/* The live log, a folder that holds audit.log, or an archive. Close the files in any case. */
bool ql_public_files_open(struct ql_public_files *files, struct ql_desk *desk, const char *operand);
void ql_public_files_close(struct ql_public_files *files);

/* Call once the batches are found. */
void ql_public_files_check_names(const struct ql_public_files *files, struct ql_session *session);

/* The index into texts, or QL_NONE. */
size_t ql_public_files_text_of(const struct ql_public_files *files, uint64_t file);

/* A line that is not blank, without its end; empty if it is too long. False to hear no more. */
typedef bool ql_entry_fn(void *context, const char *line, size_t length,
			 const struct ql_origin *origin);

/* Reads all the signature files. With describe, also fills in their inputs. */
void ql_public_files_each_entry(const struct ql_public_files *files, const struct ql_desk *desk,
				bool describe, ql_entry_fn *visit, void *context);

#endif
