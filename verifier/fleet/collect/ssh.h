/* SPDX-License-Identifier: MIT */
/* One run of ssh to a host that may be hostile. It has no terminal, and a deadline. */
#ifndef QL_VERIFIER_FLEET_COLLECT_SSH_H
#define QL_VERIFIER_FLEET_COLLECT_SSH_H

#include <poll.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/base/error.h"

#define QL_SSH_ARGUMENTS_MAX 64 /* from the command line, and as many from a host's address */
#define QL_SSH_ARGUMENTS_ROOM (2 * QL_SSH_ARGUMENTS_MAX + 8)

struct ql_ssh_options {
	const char *destination; /* [USER@]HOST */
	const char *arguments[QL_SSH_ARGUMENTS_ROOM]; /* for ssh */
	size_t argument_count;
	uint64_t timeout_seconds;
	int stop; /* reading fails once this descriptor is readable; or -1 */
};

struct ql_ssh {
	pid_t process;
	uint64_t timeout_seconds;
	struct pollfd watched[4];
	char said[512]; /* the end of its error output, raw */
	size_t said_size;
	bool was_stopped, has_ended;
};

/* The part after "USER@", or NULL if ssh or a ProxyCommand could take it for anything but a name. */
const char *ql_ssh_host_of(const char *destination);

void ql_ssh_add_argument(struct ql_ssh_options *options, const char *word);
/* Gives up on a host that has not greeted in 20 s, unless an earlier argument says otherwise. */
void ql_ssh_limit_connecting(struct ql_ssh_options *options);
/* Blocks the signals that end a process, and returns a descriptor for options->stop, or -1. */
int ql_ssh_catch_signals(void);

/* request is all of the command's input, and at most PIPE_BUF bytes. End it in either case. */
bool ql_ssh_start(struct ql_ssh *ssh, const struct ql_ssh_options *options, const char *command,
		  const char *request, size_t size, struct ql_error *error);
/* Some bytes of its output. 0, with the reason, if there will be no more. */
size_t ql_ssh_read(struct ql_ssh *ssh, char *data, size_t capacity, struct ql_error *error);
/* The length of ssh->said, without blanks at its end. */
size_t ql_ssh_said(const struct ql_ssh *ssh);
void ql_ssh_end(struct ql_ssh *ssh);

#endif
