// SPDX-License-Identifier: MIT
#include "host/public/seal_request.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/deadline.h"
#include "common/base/rotated_files.h"
#include "common/core/secret.h"
#include "common/format/public/trail.h"
#include "host/public/state.h"

#define SUFFIX ".ask"
#define REQUEST_BYTES (QL_NONCE_MAX + 1) /* a nonce, filled up with NULs */

static int open_fifo(const char *path, int access)
{
	int fd = open(path, access | O_NONBLOCK | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW);
	struct stat status;

	if (fd < 0 || (!fstat(fd, &status) && S_ISFIFO(status.st_mode)))
		return fd;
	close(fd);
	return -1;
}

int ql_ask_listen(const char *signer, struct ql_error *error)
{
	char path[PATH_MAX];
	int fd = -1;

	if (ql_beside_signer(path, signer, SUFFIX)) {
		(void)mkfifo(path, 0600);
		fd = open_fifo(path, O_RDWR);
	}
	if (fd < 0)
		ql_error_set(error, "without it `quicklog public seal` cannot reach this signer",
			     "cannot make the FIFO %s", path);
	return fd;
}

void ql_ask_hang_up(const char *signer, int fd)
{
	char path[PATH_MAX];

	if (fd < 0)
		return;
	if (ql_beside_signer(path, signer, SUFFIX))
		unlink(path);
	close(fd);
}

bool ql_ask_receive(int fd, char nonce[QL_NONCE_MAX + 1])
{
	char request[REQUEST_BYTES];

	if (read(fd, request, sizeof(request)) != sizeof(request) ||
	    !ql_nonce_is_valid(request, strnlen(request, sizeof(request))))
		return false;
	memcpy(nonce, request, sizeof(request));
	return true;
}

static bool send_request(const char *signer, const char *nonce, struct ql_error *error)
{
	char path[PATH_MAX], request[REQUEST_BYTES] = { 0 };
	int fd = ql_beside_signer(path, signer, SUFFIX) ? open_fifo(path, O_WRONLY) : -1;
	bool ok;

	snprintf(request, sizeof(request), "%s", nonce);
	ok = fd >= 0 && write(fd, request, sizeof(request)) == sizeof(request);
	if (fd >= 0)
		close(fd);
	return ok ||
	       ql_fail(error,
		       "run this as the signer's user. If no signer runs, use `quicklog public sign --nonce HEX` with no input",
		       "no signer answers at %s", path);
}

struct vigil {
	char text[QL_TRAIL_TEXT_MAX]; /* first, so that it can be handed out and freed */
	const char *log_path;
	const char *nonce;
	uint8_t log[QL_LOG_ID_BYTES];
	FILE *file;
	struct ql_trail trail;
};

/* Goes on from the last whole line. */
static bool read_on(struct vigil *vigil)
{
	struct ql_public_seal entry;
	char line[QL_ENTRY_MAX];

	clearerr(vigil->file);
	while (fgets(line, sizeof(line), vigil->file)) {
		enum ql_entry_kind kind = ql_entry_parse(line, strlen(line), &entry);

		if (feof(vigil->file)) {
			fseek(vigil->file, -(long)strlen(line), SEEK_CUR);
			break;
		}
		if (kind == QL_ENTRY_SEAL && entry.vouches)
			ql_public_seal_hash(vigil->log, &entry);
		if ((kind == QL_ENTRY_SEAL || kind == QL_ENTRY_KEY) && entry.vouches)
			ql_trail_extend(&vigil->trail, &entry.link);
		if (kind == QL_ENTRY_SEAL && !strcmp(entry.nonce, vigil->nonce)) {
			ql_put_string(ql_put_trail(vigil->text, &vigil->trail, &entry, 0), line);
			return !fdatasync(fileno(vigil->file));
		}
	}
	return false;
}

/* The signature file after the one in hand, or without one the newest. NULL if there is none. */
static FILE *open_next(const struct vigil *vigil)
{
	struct ql_rotated set;
	struct ql_error unused;
	struct stat ours;
	size_t next = ql_rotated_list(&set, vigil->log_path, QL_SIGNATURES_SUFFIX, &unused) ?
			      set.count :
			      0;
	FILE *file;
	int fd;

	if (!vigil->file)
		next--;
	else if (!fstat(fileno(vigil->file), &ours))
		while (next && !ql_is_same_file(&set.members[next - 1].status, &ours))
			next--;
	fd = next < set.count ? ql_rotated_open(&set.members[next]) : -1;
	ql_rotated_free(&set);
	file = fd >= 0 ? fdopen(fd, "r") : NULL;
	if (fd >= 0 && !file)
		close(fd);
	return file;
}

/* A file is complete once another follows it. */
static bool is_answered(struct vigil *vigil)
{
	FILE *next = open_next(vigil);
	bool is_found = read_on(vigil);

	if (next) {
		fclose(vigil->file);
		vigil->file = next;
	}
	return is_found;
}

static bool open_signatures(struct vigil *vigil, struct ql_error *error)
{
	struct ql_patience patience = ql_patience_for(1);

	while (!(vigil->file = open_next(vigil)))
		if (!ql_patience_pause(&patience))
			return ql_fail(error, "check the path, and that this user may read it",
				       "cannot open %s" QL_SIGNATURES_SUFFIX, vigil->log_path);
	return true;
}

/* The signer may be overwriting its file at this moment. */
static bool find_log_id(struct vigil *vigil, const char *signer, struct ql_error *error)
{
	struct ql_secret_file file;
	struct ql_signer_state state = { 0 };
	bool ok = false;

	if (ql_secret_file_open(&file, "signer", signer, false, error))
		for (int attempt = 0; !ok && attempt < 2; attempt++)
			ok = ql_state_load(&file, &state, error);
	memcpy(vigil->log, state.identity.log, sizeof(vigil->log));
	ql_wipe(&state, sizeof(state));
	ql_secret_file_close(&file);
	return ok;
}

char *ql_ask(const char *signer, const char *log_path, const char *nonce, uint64_t seconds,
	     struct ql_error *error)
{
	struct ql_patience patience = ql_patience_for(seconds);
	struct vigil *vigil = calloc(1, sizeof(*vigil));
	bool ok;

	if (!vigil) {
		ql_error_set(error, NULL, "out of memory");
		return NULL;
	}
	vigil->log_path = log_path;
	vigil->nonce = nonce;
	ok = open_signatures(vigil, error) && find_log_id(vigil, signer, error) &&
	     send_request(signer, nonce, error);
	while (ok && !is_answered(vigil))
		ok = ql_patience_pause(&patience) ||
		     ql_fail(error, "check that this signer signs this log, and read its messages",
			     "no answer has reached %s" QL_SIGNATURES_SUFFIX, log_path);
	if (vigil->file)
		fclose(vigil->file);
	if (ok)
		return vigil->text;
	free(vigil);
	return NULL;
}
