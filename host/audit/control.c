// SPDX-License-Identifier: MIT
#include "host/audit/control.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/base/deadline.h"
#include "common/base/file.h"
#include "common/base/system_path.h"
#include "common/core/recorder.h"
#include "common/core/text.h"
#include "host/audit/auditd_config.h"

#define SECURITYFS "/sys/kernel/security"
#define CONTROL(name) SECURITYFS "/quicklog/" name
#define RANDOM_SECONDS 60
#define MEMORY_SECONDS 5
#define RECORDER_SECONDS 20

#define HINT_SIGNER \
	"load the module (`modprobe quicklog`, from the package quicklog-dkms), or boot a kernel built with CONFIG_QUICKLOG"
#define HINT_STATUS "run `quicklog status`, and look for \"quicklog\" in dmesg"

static const char *const state_names[] = {
	[QL_SIGNER_UNREACHABLE] = "unreachable", [QL_SIGNER_FORBIDDEN] = "forbidden",
	[QL_SIGNER_ABSENT] = "absent",		 [QL_SIGNER_DISABLED] = "disabled",
	[QL_SIGNER_WAITING] = "waiting",	 [QL_SIGNER_UNOPENED] = "unopened",
	[QL_SIGNER_OPENING] = "opening",	 [QL_SIGNER_OPEN] = "open",
};

const char *ql_signer_state_name(enum ql_signer_state state)
{
	return state_names[state];
}

static bool file_mentions(const char *file, const char *word)
{
	char path[PATH_MAX], line[1024];
	FILE *input = fopen(ql_system_path(path, file), "re");
	bool found = false;

	while (input && !found && fgets(line, sizeof(line), input))
		found = strstr(line, word) != NULL;
	if (input)
		fclose(input);
	return found;
}

static enum ql_signer_state explain_absence(struct ql_error *error)
{
	if (file_mentions("/proc/filesystems", "\tsecurityfs\n") &&
	    !file_mentions("/proc/mounts", " " SECURITYFS " securityfs ")) {
		ql_error_set(error,
			     "as root, run `mount -t securityfs securityfs " SECURITYFS
			     "`. If there is then no " CONTROL(
				     "") ", this kernel has no signer: " HINT_SIGNER,
			     "cannot look for the QuickLog signer: securityfs is not mounted");
		return QL_SIGNER_UNREACHABLE;
	}
	ql_error_set(error, HINT_SIGNER, "this kernel has no QuickLog signer");
	return QL_SIGNER_ABSENT;
}

static bool fail_disabled(struct ql_error *error)
{
	return ql_fail(
		error,
		"boot with audit=1 in place of audit=0. If that is not the cause, dmesg names the self-test that failed",
		"the kernel's signer is disabled");
}

/* Turns errno from one of the files into words. */
static bool explain(const char *action, struct ql_error *error)
{
	switch (errno) {
	case ENOENT:
		explain_absence(error);
		return false;
	case EPERM:
	case EACCES:
		return ql_fail(error,
			       "run this as root (with CAP_AUDIT_CONTROL), and not in a container",
			       "not permitted to %s", action);
	case ENODEV:
		return fail_disabled(error);
	case ENOTCONN:
		return ql_fail(error, "run `quicklog open`", "cannot %s: no stream is open",
			       action);
	case EBUSY:
	case EALREADY:
	case ESTALE:
		return ql_fail(error, "try again", "cannot %s: the stream changed meanwhile",
			       action);
	case EAGAIN:
		return ql_fail(error, "give the machine a source of entropy, such as virtio-rng",
			       "cannot %s: the random number generator is not ready", action);
	default:
		return ql_fail(error, HINT_STATUS, "cannot %s: %m", action);
	}
}

/* The value of "key=value" in text; empty if there is none, or it is "-". */
static struct ql_scanner find_value(const char *text, const char *key)
{
	struct ql_scanner rest = { text, text + strlen(text) };

	while (rest.at < rest.end) {
		bool found = ql_scan_string(&rest, key) && ql_scan_string(&rest, "=");
		const char *value = rest.at;
		size_t length = ql_scan_until(&rest, '\n');

		if (found && !(length == 1 && *value == '-'))
			return (struct ql_scanner){ value, value + length };
		ql_scan_string(&rest, "\n");
	}
	return rest;
}

static uint64_t number_of(const char *text, const char *key)
{
	struct ql_scanner value = find_value(text, key);
	uint64_t number;

	return ql_scan_number(&value, UINT64_MAX, &number) ? number : QL_NO_NUMBER;
}

static void word_of(const char *text, const char *key, char word[QL_STATUS_WORD_SIZE])
{
	struct ql_scanner value = find_value(text, key);

	snprintf(word, QL_STATUS_WORD_SIZE, "%.*s", (int)(value.end - value.at), value.at);
}

static void parse_status(const char *text, struct ql_signer_status *status)
{
	char state[QL_STATUS_WORD_SIZE];

	*status = (struct ql_signer_status){
		.state = QL_SIGNER_UNREACHABLE,
		.tags = number_of(text, "tags"),
		.segment_size = number_of(text, "segment_size"),
		.tick = number_of(text, "tick"),
		.idle_tick = number_of(text, "idle_tick"),
		.stream = number_of(text, "stream"),
		.segment = number_of(text, "segment"),
		.records = number_of(text, "records"),
		.faults = number_of(text, "faults"),
		.dropped = number_of(text, "dropped"),
		.signed_records = number_of(text, "signed"),
		.signed_portable = number_of(text, "signed_portable"),
		.last_seal_age = number_of(text, "last_seal_age"),
		.queued = number_of(text, "queued"),
	};
	word_of(text, "provider", status->provider);
	word_of(text, "backend", status->backend);
	word_of(text, "host", status->host);
	word_of(text, "recorder", status->recorder);
	word_of(text, "state", state);
	for (size_t i = QL_SIGNER_DISABLED; i < QL_COUNT(state_names); i++)
		if (number_of(text, "version") == 1 && strcmp(state, state_names[i]) == 0)
			status->state = (enum ql_signer_state)i;
}

bool ql_control_status(struct ql_signer_status *status, struct ql_error *error)
{
	char path[PATH_MAX], text[4096];
	int failure = 0;

	if (!ql_file_read_text(ql_system_path(path, CONTROL("status")), text, sizeof(text)))
		failure = errno;
	parse_status(text, status);
	errno = failure;
	if (failure == ENOENT) {
		status->state = explain_absence(error);
		return false;
	}
	if (failure == EPERM || failure == EACCES)
		status->state = QL_SIGNER_FORBIDDEN;
	if (failure)
		return explain("use the kernel's signer", error);
	if (status->state == QL_SIGNER_UNREACHABLE)
		return ql_fail(error, "install the release of quicklog that goes with this kernel",
			       "the kernel's signer is of an unknown version");
	return status->state != QL_SIGNER_DISABLED || fail_disabled(error);
}

bool ql_control_read_root(struct ql_block *root, struct ql_error *error)
{
	struct ql_patience patience = ql_patience_for(RANDOM_SECONDS);
	char path[PATH_MAX];
	size_t size;

	while (!ql_file_read(ql_system_path(path, CONTROL("root")), root, sizeof(*root), &size))
		if (errno != EAGAIN || !ql_patience_pause(&patience))
			return explain("read the stream's root", error);
	return size == sizeof(*root) ||
	       ql_fail(error, HINT_STATUS, "the kernel gave %zu bytes for a root", size);
}

static bool read_answer(int fd, struct ql_seal_text *seal)
{
	ssize_t size = read(fd, seal->text, sizeof(seal->text));
	struct ql_seal fields;

	if (size < 0)
		return false;
	errno = EPROTO;
	if (size == 0 || seal->text[size - 1] != '\n')
		return false;
	seal->text[size - 1] = '\0';
	return ql_seal_parse(seal->text, (size_t)size - 1, &fields) == QL_SEAL_WELL_FORMED;
}

/* Each descriptor takes one write. answer may be NULL. Returns 0, or an errno value. */
static int exchange(const char *file, const char *request, struct ql_seal_text *answer)
{
	char path[PATH_MAX];
	int fd = open(ql_system_path(path, file), (answer ? O_RDWR : O_WRONLY) | O_CLOEXEC);
	int failure = 0;

	if (fd < 0)
		return errno;
	if (!ql_write_all(fd, request, strlen(request)) || (answer && !read_answer(fd, answer)))
		failure = errno;
	close(fd);
	return failure;
}

/* ENOMEM changes nothing in the kernel, and giving up an open would cost its stream. */
static bool send_request(const char *file, const char *request, struct ql_seal_text *answer,
			 const char *action, struct ql_error *error)
{
	struct ql_patience patience = ql_patience_for(MEMORY_SECONDS);
	int failure;

	do
		failure = exchange(file, request, answer);
	while (failure == ENOMEM && ql_patience_pause(&patience));
	errno = failure;
	return !failure || explain(action, error);
}

bool ql_control_open(const struct ql_label *label, struct ql_error *error)
{
	char request[QL_LABEL_MAX + 1];

	request[ql_label_format(request, label)] = '\0';
	return send_request(CONTROL("open"), request, NULL, "open the stream", error);
}

bool ql_control_seal(const char *nonce, struct ql_seal_text *seal, struct ql_error *error)
{
	return send_request(CONTROL("seal"), nonce ? nonce : "-", seal, "seal", error);
}

bool ql_control_close(struct ql_seal_text *seal, struct ql_error *error)
{
	return send_request(CONTROL("close"), "1", seal, "close", error);
}

bool ql_control_discard(struct ql_error *error)
{
	return send_request(CONTROL("discard"), "1", NULL, "discard the unopened stream", error);
}

static bool explain_refused_recorder(struct ql_error *error)
{
	if (errno == EADDRINUSE)
		return ql_fail(error, "leave it running, or stop it first",
			       "another `quicklog record` is writing the log");
	if (errno == EBUSY)
		return ql_fail(error, "run `quicklog close --wait 0`, and start this again",
			       "a stream is open, and lies in auditd's log");
	if (errno == EPROTOTYPE)
		return ql_fail(error, "run this outside any container or private network",
			       "audit records do not reach this network namespace");
	return explain("attach to the kernel's signer", error);
}

bool ql_control_attach_recorder(int *socket, int *control, struct ql_error *error)
{
	struct ql_signer_status status;
	char path[PATH_MAX];
	int kept;

	if (!ql_control_status(&status, error))
		return false;
	if (!status.recorder[0])
		return ql_fail(error, "upgrade the module or the kernel, and reboot",
			       "this kernel's signer is too old for `quicklog record`");
	*control = open(ql_system_path(path, CONTROL("recorder")), O_RDWR | O_CLOEXEC);
	kept = *control < 0 ? -1 : ioctl(*control, QL_RECORDER_ATTACH, (unsigned long)*socket);
	if (kept < 0)
		return explain_refused_recorder(error);
	close(*socket);
	*socket = kept;
	return true;
}

bool ql_control_await_recorder(struct ql_error *error)
{
	struct ql_patience patience = ql_patience_for(RECORDER_SECONDS);
	struct ql_signer_status status;

	while (ql_host_records()) {
		if (!ql_control_status(&status, error))
			return false;
		if (strcmp(status.recorder, "attached") == 0)
			break;
		if (!ql_patience_pause(&patience))
			return ql_fail(
				error, QL_HINT_RECORDER,
				"`quicklog record` is not running, so no log would hold the stream");
	}
	return true;
}
