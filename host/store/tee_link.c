// SPDX-License-Identifier: MIT
#include "host/store/tee_link.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/helper.h"

#define HELPER "quicklog-tee"
#define HINT_ENROL \
	"if the device was reset on purpose, run `quicklog enroll --tee --force AUDITOR.pub`, and add the new line to the hosts file"

/* GlobalPlatform's numbers. Only the helper has the header that names them. */
#define ORIGIN_API 1
#define ORIGIN_APPLICATION 4
#define CORRUPT_OBJECT 0xf0100001
#define EXCESS_DATA 0xffff0004
#define ITEM_NOT_FOUND 0xffff0008

static int spawn(const char *program, int socket, pid_t *child)
{
	char *const arguments[] = { HELPER, NULL }, *const environment[] = { NULL };
	posix_spawn_file_actions_t actions;
	int failure = posix_spawn_file_actions_init(&actions);

	if (failure)
		return failure;
	failure = posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
	if (!failure)
		failure = posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO);
	/* A mount in the background lets go of its caller's pipe, and so must its helper. */
	if (!failure)
		failure = posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null",
							   O_WRONLY, 0);
	if (!failure)
		failure = posix_spawn(child, program, &actions, NULL, arguments, environment);
	posix_spawn_file_actions_destroy(&actions);
	return failure;
}

bool ql_tee_connect(struct ql_tee_link *link, struct ql_error *error)
{
	char program[PATH_MAX];
	int ends[2], failure;

	*link = (struct ql_tee_link){ .socket = -1 };
	if (!ql_helper_find(program, HELPER, HELPER, error)) {
		ql_error_hint(error, "install the package " HELPER ", or run `make install-tee`");
		return false;
	}
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return ql_fail(error, NULL, "cannot talk to %s: %m", program);
	failure = spawn(program, ends[1], &link->helper);
	close(ends[1]);
	if (!failure) {
		link->socket = ends[0];
		return true;
	}
	close(ends[0]);
	errno = failure;
	return ql_fail(error, "install " HELPER " again", "cannot run %s: %m", program);
}

/* A forked child may still share the descriptor, so closing it would not end the helper. */
void ql_tee_disconnect(struct ql_tee_link *link)
{
	if (link->socket < 0)
		return;
	shutdown(link->socket, SHUT_RDWR);
	close(link->socket);
	link->socket = -1;
	(void)TEMP_FAILURE_RETRY(waitpid(link->helper, NULL, 0));
}

/* With write(), a helper that has died would kill a program that uses the library. */
static bool send_all(int socket, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		const ssize_t count = TEMP_FAILURE_RETRY(
			send(socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL));

		if (count < 0)
			return false;
		done += (size_t)count;
	}
	return true;
}

static bool receive_all(int socket, void *bytes, size_t size)
{
	size_t received;

	return ql_read_all(socket, bytes, size, &received) && received == size;
}

static bool explain(const struct ql_tee_answer *answer, struct ql_error *error)
{
	const bool is_ours = answer->origin == ORIGIN_APPLICATION;

	if (answer->origin == ORIGIN_API)
		return ql_fail(
			error,
			"boot firmware that has OP-TEE, load the module optee, and let this user open /dev/tee0",
			"cannot reach a TEE");
	if (is_ours && (answer->result == ITEM_NOT_FOUND || answer->result == CORRUPT_OBJECT))
		return ql_fail(
			error, HINT_ENROL,
			"the TEE does not hold this enrolment: its secure storage was reset or damaged");
	if (is_ours && answer->result == EXCESS_DATA)
		return ql_fail(error, "enrol a second state folder",
			       "an enrolment in the TEE takes at most %d logs",
			       QL_TEE_LOGS_MAX - 1);
	if (is_ours)
		return ql_fail(error, "check that tee-supplicant runs, and that its disk has room",
			       "the trusted application refused (code 0x%08x)", answer->result);
	return ql_fail(
		error,
		"start tee-supplicant, and install the application, signed with this device's key, in /lib/optee_armtz",
		"the TEE cannot run QuickLog's trusted application (code 0x%08x)", answer->result);
}

static bool exchange(int socket, struct ql_tee_request header, const void *request, void *answer,
		     size_t *answer_size, struct ql_error *error)
{
	struct ql_tee_answer said;

	if (!send_all(socket, &header, sizeof(header)) || !send_all(socket, request, header.size) ||
	    !receive_all(socket, &said, sizeof(said)) || said.size > *answer_size ||
	    !receive_all(socket, answer, said.size))
		return ql_fail(error, "check that libteec is installed, and start the signer again",
			       HELPER " ended without an answer");
	*answer_size = said.size;
	return !said.result || explain(&said, error);
}

bool ql_tee_call(struct ql_tee_link *link, enum ql_tee_command command, const void *request,
		 size_t request_size, void *answer, size_t *answer_size, struct ql_error *error)
{
	const struct ql_tee_request header = { command, (uint32_t)request_size };

	if (!link->failure.cause[0] &&
	    exchange(link->socket, header, request, answer, answer_size, &link->failure))
		return true;
	*error = link->failure;
	return false;
}

static bool call_once(enum ql_tee_command command, const void *request, size_t request_size,
		      void *answer, size_t answer_size, struct ql_error *error)
{
	struct ql_tee_link link;
	const bool ok =
		ql_tee_connect(&link, error) &&
		ql_tee_call(&link, command, request, request_size, answer, &answer_size, error);

	ql_tee_disconnect(&link);
	return ok;
}

bool ql_tee_enrol(struct ql_stored_enrolment *enrolment, const char *name, struct ql_error *error)
{
	struct ql_tee_enrol request = { 0 };
	struct ql_public_key key = { 0 };

	memcpy(request.auditor, enrolment->auditor.bytes, sizeof(request.auditor));
	snprintf(request.name, sizeof(request.name), "%s", name);
	if (!call_once(QL_TEE_ENROL, &request, sizeof(request), &key, sizeof(key), error))
		return false;
	ql_host_init(&enrolment->host, name, &key, &enrolment->auditor);
	enrolment->is_in_tee = true;
	return true;
}

bool ql_tee_holds(const struct ql_host *host, struct ql_error *error)
{
	return call_once(QL_TEE_FIND, &host->key, sizeof(host->key), NULL, 0, error);
}

bool ql_tee_forget(const struct ql_host *host, struct ql_error *error)
{
	return call_once(QL_TEE_FORGET, &host->key, sizeof(host->key), NULL, 0, error);
}
