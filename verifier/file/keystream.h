/* SPDX-License-Identifier: MIT */
/* The auditor's copy of a keystream, in place of a private key and a hosts file. */
#ifndef QL_VERIFIER_FILE_KEYSTREAM_H
#define QL_VERIFIER_FILE_KEYSTREAM_H

#include "common/format/file/chain.h"
#include "common/format/file/seal.h"
#include "verifier/file/keystream_burns.h"
#include "verifier/judge/session.h"

#define QL_SUPPLY_PIECES 256U

struct ql_keystream_audit {
	struct ql_session *session;
	struct ql_keystream_file file;
	struct ql_host host; /* the name and id in its seals */
	struct ql_sha256 sha256;
	bool has_burns;
	struct ql_burns burns;

	struct ql_ranges explained; /* the pieces that the log's seals account for */
	bool has_seal;
	struct ql_log_seal latest;
};

/* Reads the options' keystream_path, and their burnt_path, which must come before the log. */
bool ql_keystream_audit_open(struct ql_keystream_audit *audit, struct ql_session *session);
/* Also after a failure. */
void ql_keystream_audit_close(struct ql_keystream_audit *audit);

/* The label's stream, or NULL if this keystream did not make that label. */
struct ql_stream *ql_keystream_audit_stream(struct ql_keystream_audit *audit,
					    const struct ql_enrolment *enrolment,
					    const struct ql_label *label);

/* One segment's pieces. Erase it with ql_wipe(). */
struct ql_keystream_supply {
	struct ql_log_keys keys;
	const struct ql_keystream_file *file;
	const struct ql_backend *backend;
	struct ql_block masks;
	uint64_t next, end;
	size_t at, count;
	struct ql_block pieces[QL_SUPPLY_PIECES];
};

/*
 * leaf is Leaf(the stream's root, the seal's segment). NULL if the seal names pieces that the
 * keystream lacks. Any thread may call it.
 */
struct ql_log_keys *ql_keystream_audit_keys(const struct ql_keystream_audit *audit,
					    struct ql_keystream_supply *supply,
					    const struct ql_block *leaf,
					    const struct ql_log_seal *seal);

/* Call for each genuine seal in the log, in its order. */
void ql_keystream_audit_saw(struct ql_keystream_audit *audit, const struct ql_log_seal *seal);
/* Compares the burnt copy with those seals. Call it before ql_session_conclude(). */
void ql_keystream_audit_conclude(struct ql_keystream_audit *audit, size_t host);

#endif
