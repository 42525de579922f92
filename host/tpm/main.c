// SPDX-License-Identifier: MIT
/* quicklog-tpm: answers one request of host/cursor_tpm.c, which also sets its environment. */
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/secrets.h"
#include "common/core/text.h"
#include "host/tpm/cursor_pair.h"

#define EXIT_USAGE 2

static struct ql_tpm_exchange *map_exchange(const char *descriptor)
{
	struct ql_scanner scanner = { descriptor, descriptor + strlen(descriptor) };
	struct ql_tpm_exchange *exchange;
	struct stat file;
	uint64_t fd;

	if (!ql_scan_number(&scanner, INT_MAX, &fd) || fstat((int)fd, &file) ||
	    file.st_size != sizeof(*exchange))
		return NULL;
	exchange = mmap(NULL, sizeof(*exchange), PROT_READ | PROT_WRITE, MAP_SHARED, (int)fd, 0);
	return exchange != MAP_FAILED && exchange->layout == QL_TPM_LAYOUT ? exchange : NULL;
}

/* Dying would leave the cursor in freed memory, so only the deadline may interrupt. */
static bool set_deadline(void)
{
	sigset_t others;

	sigfillset(&others);
	sigdelset(&others, SIGALRM);
	alarm(QL_TPM_DEADLINE_SECONDS);
	return signal(SIGALRM, SIG_DFL) != SIG_ERR && sigprocmask(SIG_SETMASK, &others, NULL) == 0;
}

static bool serve(struct ql_tpm_exchange *exchange)
{
	struct tpm_chip chip;
	bool ok;

	if (!ql_secrets_protect(&exchange->error))
		return false;
	ql_secrets_lock_all();
	ok = tpm_chip_open(&chip, exchange->reference.device, &exchange->error) &&
	     tpm_cursor_pair_serve(&chip, exchange);
	tpm_chip_close(&chip);
	ql_secrets_wipe_traces();
	return ok;
}

int main(int argc, char **argv)
{
	struct ql_tpm_exchange *exchange = argc == 2 ? map_exchange(argv[1]) : NULL;

	if (!exchange || !set_deadline()) {
		fputs(QL_TPM_HELPER ": only quicklog " QL_VERSION
				    " runs this program. See `quicklog enroll --help`\n",
		      stderr);
		return EXIT_USAGE;
	}
	exchange->outcome = serve(exchange) ? QL_TPM_DONE : QL_TPM_FAILED;
	return exchange->outcome == QL_TPM_DONE ? EXIT_SUCCESS : EXIT_FAILURE;
}
