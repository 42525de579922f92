// SPDX-License-Identifier: MIT
#include "host/audit/exporter_link.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/system_path.h"

#define WAITING_CALLERS 16
#define ROUND_MS 5000

static int new_socket(struct sockaddr_un *address)
{
	char path[PATH_MAX];

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (snprintf(address->sun_path, sizeof(address->sun_path), "%s",
		     ql_system_path(path, QL_EXPORTER_FOLDER "/exporter")) >=
	    (int)sizeof(address->sun_path))
		return -1;
	return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

int ql_exporter_listen(void)
{
	struct sockaddr_un address;
	const int fd = new_socket(&address);

	if (fd < 0)
		return -1;
	(void)unlink(address.sun_path);
	if (!bind(fd, (const struct sockaddr *)&address, sizeof(address)) &&
	    !chmod(address.sun_path, 0600) && !listen(fd, WAITING_CALLERS))
		return fd;
	close(fd);
	return -1;
}

void ql_exporter_await_round(void)
{
	struct sockaddr_un address;
	struct pollfd link = { .fd = new_socket(&address), .events = POLLIN };

	if (link.fd < 0)
		return;
	if (!connect(link.fd, (const struct sockaddr *)&address, sizeof(address)))
		(void)poll(&link, 1, ROUND_MS);
	close(link.fd);
}
