// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The recorder: a process that writes the log from audit's multicast group, in
 * place of the audit daemon.
 *
 * Whatever it misses must be counted as a fault, or an honest log would look
 * tampered with. A record can be missed in a full socket, which the socket
 * counts, or in the memory of a recorder that dies, which its file's release
 * shows. The socket is kept here while a stream is open, so that it goes on
 * collecting between one recorder and the next.
 */
#include "quicklog.h"

#include <linux/file.h>
#include <linux/mutex.h>
#include <linux/net.h>
#include <linux/netlink.h>
#include <net/sock.h>

#include "core/recorder.h"

/*
 * A recorder's death must be reported within 64 seals, and those that wait in its socket cannot
 * do that. So the socket holds some 30 segments, and never more than 32 MiB.
 */
#define ROOM_FOR_SEGMENTS(size) (min(size, 1024U) * (16 << 10))

static DEFINE_MUTEX(recorder_lock);
static struct socket *kept;
/* The control file of the recorder that is reading, if any. */
static struct file *attached;

static int keep_socket(int fd)
{
	int err;
	struct socket *socket = sockfd_lookup(fd, &err);
	struct sock *sk;

	if (!socket)
		return err;
	sk = socket->sk;
	if (sk->sk_family != AF_NETLINK || sk->sk_protocol != NETLINK_AUDIT ||
	    !net_eq(sock_net(sk), &init_net))
		err = -EPROTOTYPE;
	else
		err = quicklog_deliver_to(&sk->sk_drops);
	if (err) {
		sockfd_put(socket);
		return err;
	}
	/* Asking for that much would take CAP_NET_ADMIN. */
	sock_set_rcvbuf(sk, ROOM_FOR_SEGMENTS(quicklog_params.segment_size));
	kept = socket;
	return 0;
}

static int attach(struct file *control, int offered)
{
	int fd, err;

	if (!quicklog_is_permitted())
		return -EPERM;
	if (attached)
		return -EADDRINUSE;
	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		return fd;
	err = kept ? 0 : keep_socket(offered);
	if (err) {
		put_unused_fd(fd);
		return err;
	}
	fd_install(fd, get_file(kept->file));
	WRITE_ONCE(attached, control);
	return fd;
}

static void let_go_unless_open(void)
{
	if (!kept || quicklog_deliver_to(NULL))
		return;
	sockfd_put(kept);
	kept = NULL;
}

/* Needs no capability: the recorder has given them all up by now. */
static int leave(struct file *control)
{
	if (attached != control)
		return -ENOTCONN;
	WRITE_ONCE(attached, NULL);
	let_go_unless_open();
	return 0;
}

long quicklog_recorder_ioctl(struct file *control, unsigned int request, unsigned long argument)
{
	long ret = -ENOTTY;

	mutex_lock(&recorder_lock);
	if (request == QL_RECORDER_ATTACH)
		ret = attach(control, argument);
	else if (request == QL_RECORDER_LEAVE)
		ret = leave(control);
	mutex_unlock(&recorder_lock);
	return ret;
}

int quicklog_recorder_release(struct inode *inode, struct file *control)
{
	mutex_lock(&recorder_lock);
	if (attached == control) {
		WRITE_ONCE(attached, NULL);
		quicklog_count_recorder_fault();
	}
	mutex_unlock(&recorder_lock);
	return 0;
}

bool quicklog_recorder_is_attached(void)
{
	return READ_ONCE(attached);
}

/* The control file is gone, and no stream is open. */
void quicklog_recorder_exit(void)
{
	let_go_unless_open();
}
