/* SPDX-License-Identifier: MIT */
/* What reports say of a sealed folder, and the causes that only it has. Its journal is a file log. */
#ifndef QL_VERIFIER_MOUNT_WORDS_H
#define QL_VERIFIER_MOUNT_WORDS_H

#include "verifier/file/words.h"

/* Those marked * are lost where a live copy or a damaged journal explains them. */
#define QL_CAUSE_WRITE_DIGEST (QL_FILE_CAUSES_END + 0) /* altered. found: writes */
#define QL_CAUSE_BYTES_ABSENT (QL_FILE_CAUSES_END + 1) /* missing*: the copy is too short */
#define QL_CAUSE_BYTES_CUT (QL_FILE_CAUSES_END + 2) /* missing*: the mount found it so */
#define QL_CAUSE_BYTES_ADDED (QL_FILE_CAUSES_END + 3) /* inserted */
#define QL_CAUSE_FILE_ABSENT (QL_FILE_CAUSES_END + 4) /* missing* */
#define QL_CAUSE_FILE_ADDED (QL_FILE_CAUSES_END + 5) /* inserted */
#define QL_CAUSE_FILE_MOVED (QL_FILE_CAUSES_END + 6) /* reordered*. text: its old name */
#define QL_CAUSE_FILE_REMOVED (QL_FILE_CAUSES_END + 7) /* removed. found: the user's id */
#define QL_CAUSE_ENTRY (QL_FILE_CAUSES_END + 8) /* altered. found: entries */
#define QL_CAUSE_RANGE_UNSIGNED (QL_FILE_CAUSES_END + 9) /* lost: in --range */

extern const struct ql_vocabulary ql_mount_words;
/* Where only the bytes of --range were checked. */
extern const struct ql_vocabulary ql_range_words;

#endif
