// SPDX-License-Identifier: MIT
/*
 * Preloaded into a signer, forces a race. Once the file "armed" exists, it counts the calls that
 * write, sync, or look at the file $ROTATED, and runs the command $BEFORE_CALL_<number> before each.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void interrupt(void)
{
	static unsigned int calls;
	const char *command;
	char name[32];

	if (access("armed", F_OK))
		return;
	snprintf(name, sizeof(name), "BEFORE_CALL_%u", calls++);
	command = getenv(name);
	/* NOLINTNEXTLINE(cert-env33-c): the test that starts the signer gives the command. */
	if (command && (unsetenv("LD_PRELOAD") || system(command)))
		abort();
}

int stat(const char *restrict file, struct stat *restrict buf)
{
	const char *rotated = getenv("ROTATED");

	if (rotated && strcmp(basename(file), rotated) == 0)
		interrupt();
	return fstatat(AT_FDCWD, file, buf, 0);
}

ssize_t write(int fd, const void *buf, size_t n)
{
	if (fd > STDERR_FILENO)
		interrupt();
	return syscall(SYS_write, fd, buf, n);
}

int fdatasync(int fildes)
{
	interrupt();
	return (int)syscall(SYS_fdatasync, fildes);
}
