// SPDX-License-Identifier: MIT
/*
 * Process 1 of a guest: runs the shell scripts that arrive on a virtio port, one at a time.
 *
 *   request: script size, input size, script, input
 *   reply:   exit status, output size, error size, output, errors
 *
 * Numbers are 32-bit little-endian. The standard streams are memory files rather than pipes, so
 * a daemon that keeps them open does not delay the reply.
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STREAMS = 3, RETRY_MICROSECONDS = 10000, SIGNAL_STATUS = 128 };

static char buffer[32768];

/* The port reads as empty while the other side is away, as it is across hibernation. */
static void receive(int port, void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = read(port, (char *)data + done, size - done);

		if (got > 0)
			done += (size_t)got;
		else
			usleep(RETRY_MICROSECONDS);
	}
}

static void write_all(int file, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = write(file, (const char *)data + done, size - done);

		if (put < 0)
			err(1, "write");
		done += (size_t)put;
	}
}

static size_t piece_of(size_t size)
{
	return size < sizeof(buffer) ? size : sizeof(buffer);
}

static void receive_file(int port, int file, size_t size)
{
	for (; size; size -= piece_of(size)) {
		receive(port, buffer, piece_of(size));
		write_all(file, buffer, piece_of(size));
	}
	lseek(file, 0, SEEK_SET);
}

static void send_file(int port, int file, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(file, buffer, piece_of(size - done), (off_t)done);

		if (got <= 0)
			err(1, "pread");
		write_all(port, buffer, (size_t)got);
		done += (size_t)got;
	}
}

static uint32_t size_of(int file)
{
	struct stat status;

	if (fstat(file, &status))
		err(1, "fstat");
	return (uint32_t)status.st_size;
}

static uint32_t run(const char *script, const int streams[STREAMS])
{
	pid_t child = fork();
	int status;

	if (child < 0)
		err(1, "fork");
	if (!child) {
		for (int i = 0; i < STREAMS; i++)
			dup2(streams[i], i);
		execl("/bin/sh", "sh", "-ec", script, NULL);
		err(1, "/bin/sh");
	}
	/* Orphans are reaped here too. */
	while (wait(&status) != child)
		continue;
	return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_STATUS + WTERMSIG(status);
}

static void serve(int port)
{
	uint32_t request[2], reply[STREAMS];
	int streams[STREAMS];
	char *script;

	receive(port, request, sizeof(request));
	script = calloc((size_t)request[0] + 1, 1);
	if (!script)
		err(1, "calloc");
	for (int i = 0; i < STREAMS; i++) {
		streams[i] = memfd_create("stream", MFD_CLOEXEC);
		if (streams[i] < 0)
			err(1, "memfd_create");
	}
	receive(port, script, request[0]);
	receive_file(port, streams[0], request[1]);

	reply[0] = run(script, streams);
	for (int i = 1; i < STREAMS; i++)
		reply[i] = size_of(streams[i]);
	write_all(port, reply, sizeof(reply));
	for (int i = 1; i < STREAMS; i++)
		send_file(port, streams[i], reply[i]);

	for (int i = 0; i < STREAMS; i++)
		close(streams[i]);
	free(script);
}

int main(int argc, char **argv)
{
	int port;

	if (argc != 2)
		errx(2, "usage: agent PORT");
	port = open(argv[1], O_RDWR | O_CLOEXEC);
	if (port < 0)
		err(1, "%s", argv[1]);
	for (;;)
		serve(port);
}
