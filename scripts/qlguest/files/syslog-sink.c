// SPDX-License-Identifier: MIT
/*
 * syslog-sink: goes into the background and prints each message sent to /dev/log.
 * It stands in for busybox's syslogd, whose 256-byte buffer would cut every seal short.
 */
#include <err.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

int main(void)
{
	const struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = "/dev/log" };
	int listener = socket(AF_UNIX, SOCK_DGRAM, 0);
	char message[8192];

	umask(0);
	if (bind(listener, (const struct sockaddr *)&address, sizeof(address)) || daemon(0, 1))
		err(1, "%s", address.sun_path);
	for (;;) {
		ssize_t size = recv(listener, message, sizeof(message) - 1, 0);

		if (size <= 0)
			continue;
		if (message[size - 1] != '\n')
			message[size++] = '\n';
		if (write(STDOUT_FILENO, message, (size_t)size) < 0)
			warn("a message is lost");
	}
}
