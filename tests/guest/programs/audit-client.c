// SPDX-License-Identifier: MIT
/* Causes audit records that no shell tool can, and listens to the audit multicast group. */
#include <err.h>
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

/* Sends the packet's text, and waits for the kernel to accept it. */
static void request(int type, size_t size)
{
	struct {
		struct nlmsghdr header;
		struct nlmsgerr error;
	} reply;
	int audit = audit_socket();

	packet.header = (struct nlmsghdr){ .nlmsg_len = NLMSG_LENGTH(size),
					   .nlmsg_type = type,
					   .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK };
	if (send(audit, &packet, packet.header.nlmsg_len, 0) < 0 ||
	    recv(audit, &reply, sizeof(reply), 0) < 0)
		err(1, "netlink");
	if (reply.error.error)
		errx(1, "type %d: %s", type, strerror(-reply.error.error));
	close(audit);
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
	else if (!strcmp(action, "without-capability") && argc > 2)
		run_without_capability(argv + 2);
	else
		errx(2, "usage: audit-client message|connect|type|listen|without-capability ...");
	return 0;
}
