/* SPDX-License-Identifier: MIT */
/*
 * libquicklog: tamper-evident log files. Build with `pkg-config --cflags --libs quicklog`.
 *
 * A log is a plain file, with its seals in a second one whose name ends in ".seals". The files are
 * those of `quicklog sign`, and need a state folder from `quicklog enroll --state DIR`.
 *
 * No call exits, prints, or changes a signal's disposition. Those that return int give 0 on
 * success, and otherwise -1 and a message in *error, which may be NULL.
 *
 * Threads may share a log, but must be done with it before quicklog_close(). Each open log has one
 * thread of its own, which seals on time, follows rotations and answers `quicklog seal`.
 *
 * A child of fork() gets no key: every call on an inherited log fails, and quicklog_close() only
 * frees it. The child may open the log again; its records then go through the first signer.
 *
 * Keys are kept out of swap and core dumps as far as RLIMIT_MEMLOCK allows. Whoever can read the
 * process's memory can sign from then on, but cannot change what was appended before.
 */
#ifndef QUICKLOG_H
#define QUICKLOG_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct quicklog;

/* Each string names the cause or the next step, and may quote a file's name unescaped. */
struct quicklog_error {
	char cause[768];
	char hint[512]; /* may be empty */
};

/* Start from { .size = sizeof(struct quicklog_options) }: zero is each field's default. */
struct quicklog_options {
	size_t size;
	const char *name; /* where two files share theirs: the path's end, as "shop/access.log" */
	int encrypt; /* only the auditor can read the records */
	unsigned int segment_records; /* the most under one seal: 1024, and at most 65536 */
	unsigned int delay_ms; /* the longest that a record waits for its seal: 1000 */
	unsigned int tick_ms; /* between seals while idle: 60000 */
};

/*
 * Opens path for appending, and creates it if need be. state is NULL for /var/lib/quicklog, and
 * options may be NULL. Returns NULL on failure.
 */
struct quicklog *quicklog_open(const char *state, const char *path,
			       const struct quicklog_options *options,
			       struct quicklog_error *error);

/*
 * Appends any bytes, unchanged. Each line is a record, and so is what follows the last LF, though
 * that costs a seal. On return every record is written and signed, and its key is erased; it is
 * synced with its seal. After a failure, such as a full disk, the first lines may be in the log,
 * and the log stays usable. A line that a failure or an earlier run left unfinished gets an LF first.
 */
int quicklog_append(struct quicklog *log, const void *bytes, size_t size,
		    struct quicklog_error *error);

#define QUICKLOG_SEAL_SIZE 1024

/*
 * Seals and syncs all records so far. nonce is NULL, or 16 to 64 lower-case hex digits from the
 * auditor. seal, unless NULL, receives the seal as a string: kept elsewhere, it is a witness.
 */
int quicklog_seal(struct quicklog *log, const char *nonce, char seal[QUICKLOG_SEAL_SIZE],
		  struct quicklog_error *error);

/* Writes the last seal and erases the keys. Frees log, which may be NULL, even if it fails. */
int quicklog_close(struct quicklog *log, struct quicklog_error *error);

/* The exit codes of `quicklog verify`. */
enum quicklog_verdict {
	QUICKLOG_INTACT = 0,
	QUICKLOG_TAMPERED = 1,
	QUICKLOG_UNVERIFIABLE = 2,
	QUICKLOG_INCOMPLETE = 3
};

/* The options of `quicklog verify`. Set size as above; key, hosts and logs are required. */
struct quicklog_audit {
	size_t size;
	const char *key; /* the path of the auditor's private key */
	const char *passphrase;
	const char *hosts;
	const char *host;
	/* Paths, ended by NULL. Name each sidecar too: a file without one is read as an audit log. */
	const char *const *logs;
	const char *const *witnesses; /* ended by NULL */
	const char *nonce;
	const char *since;
	const char
		*receipt; /* written last. It replaces only an empty file or an earlier receipt */
	int accept;
	int partial;
	int json; /* the form of the report */
	/*
	 * Receives each authentic record, in order and decrypted. log is the log's name, or NULL for
	 * the kernel's audit log. Any result but 0 stops the audit as unverifiable.
	 */
	int (*record)(void *context, const char *host, const char *log, const void *bytes,
		      size_t size);
	void *context;
	/* NULL; or for an audit log of any name, "audit", "syslog" or "json:FIELD.PATH". */
	const char *format;
};

/*
 * report, unless NULL, receives the report as a string to free(), or NULL if memory ran out.
 * Needs 512 KiB of stack.
 */
enum quicklog_verdict quicklog_verify(const struct quicklog_audit *audit, char **report);

/* Of the library that is loaded, such as "0.1.0". */
const char *quicklog_version(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
