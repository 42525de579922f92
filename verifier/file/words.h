/* SPDX-License-Identifier: MIT */
/* What reports say of file logs, and the causes that only they have. */
#ifndef QL_VERIFIER_FILE_WORDS_H
#define QL_VERIFIER_FILE_WORDS_H

#include "verifier/result/words.h"

/* expected and found count bytes. */
#define QL_CAUSE_EXTRA_BYTES (QL_CAUSE_OWN + 0) /* inserted */
#define QL_CAUSE_FEWER_BYTES (QL_CAUSE_OWN + 1) /* missing */
/* open-start; altered if the name is another log's. text: the path */
#define QL_CAUSE_RENAMED (QL_CAUSE_OWN + 2)
/* By the host's copy of a keystream. found: pieces. text: its path */
#define QL_CAUSE_PIECES_SEALED (QL_CAUSE_OWN + 3) /* truncated */
#define QL_CAUSE_PIECES_DESTROYED (QL_CAUSE_OWN + 4) /* truncated */
#define QL_CAUSE_PIECES_TAKEN (QL_CAUSE_OWN + 5) /* open-end */
#define QL_FILE_CAUSES_END (QL_CAUSE_OWN + 6)

extern const struct ql_vocabulary ql_file_words;

#endif
