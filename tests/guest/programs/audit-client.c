// SPDX-License-Identifier: MIT
/* Causes audit records that no shell tool can, and listens to the audit multicast group. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/netlink.h>
#include <pty.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static struct {
	struct nlmsghdr header;
	char text[65536];
} packet;

static int audit_socket(void)
{
	int audit = socket(AF_NETLINK, SOCK_RAW, NETLINK_AUDIT);

	if (audit < 0)
		err(1, "socket");
	return audit;
}

static size_t read_input(void *buffer, size_t capacity)
{
	return fread(buffer, 1, capacity, stdin);
}

/* Sends the packet's text, and returns the kernel's answer: 0 or an error number. */
static int request_on(int audit, int type, size_t size)
{
	struct {
		struct nlmsghdr header;
		struct nlmsgerr error;
	} reply;

	packet.header = (struct nlmsghdr){ .nlmsg_len = NLMSG_LENGTH(size),
					   .nlmsg_type = type,
					   .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK };
	if (send(audit, &packet, packet.header.nlmsg_len, 0) < 0)
		err(1, "netlink");
	do {
		if (recv(audit, &reply, sizeof(reply), 0) < 0)
			err(1, "netlink");
	} while (reply.header.nlmsg_type != NLMSG_ERROR);
	return -reply.error.error;
}

static void request(int type, size_t size)
{
	int audit = audit_socket();
	int error = request_on(audit, type, size);

	if (error)
		errx(1, "type %d: %s", type, strerror(error));
	close(audit);
}

static void run(const char *command)
{
	/* NOLINTNEXTLINE(cert-env33-c): the test gives the command */
	if (system(command))
		errx(1, "failed: %s", command);
}

/* Returns the socket on which this process is now the audit daemon. */
static int register_as_daemon(void)
{
	const struct audit_status status = { .mask = AUDIT_STATUS_PID, .pid = getpid() };
	int audit = audit_socket();
	int error;

	memcpy(packet.text, &status, sizeof(status));
	error = request_on(audit, AUDIT_SET, sizeof(status));
	if (error)
		errx(1, "not registered: %s", strerror(error));
	return audit;
}

static int read_what_has_come(int audit)
{
	int messages = 0;

	usleep(100000);
	while (recv(audit, &packet, sizeof(packet), MSG_DONTWAIT) > 0)
		messages++;
	return messages;
}

/*
 * stopping-daemon COMMAND: becomes the daemon, and asks who signalled it, as a stopping auditd
 * does. Prints how many messages it is sent while the command runs.
 */
static void act_as_stopping_daemon(const char *command)
{
	int audit = register_as_daemon();

	read_what_has_come(audit);
	if (request_on(audit, AUDIT_SIGNAL_INFO, 0))
		errx(1, "no signal information");
	read_what_has_come(audit);
	run(command);
	printf("%d\n", read_what_has_come(audit));
}

/* reopen FILE COMMAND: holds the file by O_PATH over the command, and prints how reopening goes. */
static void reopen_after(const char *file, const char *command)
{
	int held = open(file, O_PATH | O_CLOEXEC);
	char link[32];

	if (held < 0)
		err(1, "%s", file);
	run(command);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", held);
	puts(open(link, O_RDONLY) < 0 ? strerror(errno) : "opened");
}

static void audit_terminals(void)
{
	const struct audit_tty_status on = { .enabled = 1, .log_passwd = 1 };

	memcpy(packet.text, &on, sizeof(on));
	request(AUDIT_TTY_SET, sizeof(on));
}

/* message TYPE...: logs standard input as a user message of each type. */
static void send_messages(char **types)
{
	size_t size;

	audit_terminals(); /* or the kernel refuses USER_TTY */
	memset(packet.text, 0, sizeof(packet.text));
	size = read_input(packet.text, sizeof(packet.text) - 1);
	for (; *types; types++)
		request((int)strtol(*types, NULL, 10), size + 1);
}

/* connect: tries the unix socket whose path is standard input. It need not exist. */
static void connect_to_path(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t size = read_input(address.sun_path, sizeof(address.sun_path));

	if (!connect(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr *)&address,
		     offsetof(struct sockaddr_un, sun_path) + size))
		errx(1, "something listens on that path");
}

/* type: types standard input into an audited terminal, and reads it back. */
static void type_into_terminal(void)
{
	struct termios raw = { 0 };
	int keyboard, terminal;
	char key;

	audit_terminals();
	cfmakeraw(&raw);
	if (openpty(&keyboard, &terminal, NULL, &raw, NULL))
		err(1, "openpty");
	while (read_input(&key, 1))
		if (write(keyboard, &key, 1) != 1 || read(terminal, &key, 1) != 1)
			err(1, "terminal");
}

/* listen: prints the multicast stream as a log, after an empty line that says it has begun. */
static void listen_to_multicast(void)
{
	const struct sockaddr_nl group = { .nl_family = AF_NETLINK,
					   .nl_groups = 1 << (AUDIT_NLGRP_READLOG - 1) };
	const int room = 32 << 20;
	int audit = audit_socket();

	if (setsockopt(audit, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)) ||
	    bind(audit, (const struct sockaddr *)&group, sizeof(group)))
		err(1, "bind");
	dprintf(STDOUT_FILENO, "\n");
	for (;;) {
		if (recv(audit, &packet, sizeof(packet), 0) < 0)
			err(1, "recv");
		dprintf(STDOUT_FILENO, "type=UNKNOWN[%d] msg=%.*s\n", packet.header.nlmsg_type,
			(int)(packet.header.nlmsg_len - NLMSG_HDRLEN), packet.text);
	}
}

/* without-capability COMMAND...: runs it as root, less CAP_AUDIT_CONTROL. */
static void run_without_capability(char **command)
{
	if (prctl(PR_CAPBSET_DROP, CAP_AUDIT_CONTROL))
		err(1, "prctl");
	execvp(command[0], command);
	err(1, "%s", command[0]);
}

int main(int argc, char **argv)
{
	const char *action = argc > 1 ? argv[1] : "";

	if (!strcmp(action, "message"))
		send_messages(argv + 2);
	else if (!strcmp(action, "connect"))
		connect_to_path();
	else if (!strcmp(action, "type"))
		type_into_terminal();
	else if (!strcmp(action, "listen"))
		listen_to_multicast();
	else if (!strcmp(action, "register"))
		register_as_daemon();
	else if (!strcmp(action, "stopping-daemon") && argc == 3)
		act_as_stopping_daemon(argv[2]);
	else if (!strcmp(action, "reopen") && argc == 4)
		reopen_after(argv[2], argv[3]);
	else if (!strcmp(action, "without-capability") && argc > 2)
		run_without_capability(argv + 2);
	else
		errx(2, "usage: audit-client ACTION ...; its source lists the actions");
	return 0;
}
