// SPDX-License-Identifier: MIT
#include "common/base/syslog_socket.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#include "common/base/escape.h"
#include "common/base/system_path.h"

size_t ql_syslog_header(char *message, size_t size, int level)
{
	time_t now = time(NULL);
	struct tm local = { 0 };
	char stamp[32] = "";

	localtime_r(&now, &local);
	strftime(stamp, sizeof(stamp), "%b %e %T", &local);
	return (size_t)snprintf(message, size, "<%d>%s quicklog[%d]: ", LOG_AUTHPRIV | level, stamp,
				getpid());
}

void ql_syslog_format(char *message, size_t size, int level, const char *text)
{
	size_t used = ql_syslog_header(message, size, level);

	ql_escape(message + used, size - used, text, strlen(text));
}

static int connect_as(int type)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char path[PATH_MAX];
	size_t length = strlen(ql_system_path(path, "/dev/log"));
	int fd, fault;

	errno = ENAMETOOLONG;
	if (length == 0 || length >= sizeof(address.sun_path))
		return -1;
	memcpy(address.sun_path, path, length);
	fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
	if (fd < 0 || !connect(fd, (const struct sockaddr *)&address, sizeof(address)))
		return fd;
	fault = errno;
	close(fd);
	errno = fault;
	return -1;
}

int ql_syslog_connect(bool *is_stream)
{
	int fd = connect_as(SOCK_DGRAM);

	*is_stream = fd < 0;
	return *is_stream ? connect_as(SOCK_STREAM) : fd;
}

bool ql_syslog_send(int socket, bool is_stream, const char *message)
{
	size_t size = strlen(message) + is_stream; /* there, the NUL ends a message */

	return send(socket, message, size, MSG_NOSIGNAL) == (ssize_t)size;
}
