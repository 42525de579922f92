// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The control files: see Documentation/ABI/testing/securityfs-quicklog. */
#include "quicklog.h"

#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/jiffies.h>
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <linux/security.h>
#include <linux/seq_file.h>
#include <linux/uaccess.h>

#include "core/secret.h"

struct control_file {
	const char *name;
	umode_t mode;
	const struct file_operations *fops;
	/* Replaces the written line with the reply, and returns the reply's length. */
	int (*command)(char *line, size_t length);
};

/* Checked at open and at each use, so that neither a passed descriptor nor a deputy helps. */
bool quicklog_is_permitted(void)
{
	return task_active_pid_ns(current) == &init_pid_ns && capable(CAP_AUDIT_CONTROL);
}

static int guarded_open(struct inode *inode, struct file *file)
{
	return quicklog_is_permitted() ? nonseekable_open(inode, file) : -EPERM;
}

static void show_label(struct seq_file *out, const struct quicklog_status *status)
{
	const struct ql_label *label = &status->label;

	if (status->phase == QL_PHASE_OPEN)
		seq_printf(out, "host=%s:%*phN\nstream=%llu\n", label->name, QL_ID_BYTES, label->id,
			   label->stream);
	else
		seq_puts(out, "host=-\nstream=-\n");
}

static int status_show(struct seq_file *out, void *unused)
{
	static const char *const states[] = {
		[QL_PHASE_IDLE] = "waiting",
		[QL_PHASE_UNOPENED] = "unopened",
		[QL_PHASE_OPENING] = "opening",
		[QL_PHASE_OPEN] = "open",
	};
	const struct quicklog_params *params = &quicklog_params;
	struct quicklog_status status;

	if (!quicklog_is_permitted())
		return -EPERM;
	quicklog_get_status(&status);
	seq_printf(out, "version=1\nprovider=%s\nstate=%s\nbackend=%s\n",
		   QUICKLOG_IS_MODULE ? "module" : "builtin",
		   status.enabled ? states[status.phase] : "disabled",
		   status.enabled ? quicklog_backend->name : "none");
	seq_printf(out, "tags=%u\nsegment_size=%u\ntick=%u\nidle_tick=%u\nmax_stall=%u\n",
		   params->tags, params->segment_size, params->tick, params->idle_tick,
		   params->max_stall);
	show_label(out, &status);
	seq_printf(out, "segment=%llu\nrecords=%u\nfaults=%llu\ndropped=%llu\n", status.segment,
		   status.records, status.faults, status.dropped);
	seq_printf(out, "signed=%llu\nsigned_portable=%llu\n", status.signed_total,
		   status.signed_portable);
	if (status.last_seal_jiffies)
		seq_printf(out, "last_seal_age=%llu\n",
			   (get_jiffies_64() - status.last_seal_jiffies) / HZ);
	else
		seq_puts(out, "last_seal_age=-\n");
	seq_printf(out, "queued=%u\n", status.queued);
	if (quicklog_has_recorder())
		seq_printf(out, "recorder=%s\n",
			   quicklog_recorder_is_attached() ? "attached" : "away");
	else
		seq_puts(out, "recorder=none\n");
	return 0;
}

static int status_open(struct inode *inode, struct file *file)
{
	return quicklog_is_permitted() ? single_open(file, status_show, NULL) : -EPERM;
}

static const struct file_operations status_fops = {
	.owner = THIS_MODULE,
	.open = status_open,
	.read = seq_read,
	.llseek = seq_lseek,
	.release = single_release,
};

static ssize_t root_read(struct file *file, char __user *to, size_t count, loff_t *position)
{
	struct ql_block root;
	ssize_t ret;

	if (!quicklog_is_permitted())
		return -EPERM;
	if (*position)
		return 0;
	if (count < sizeof(root))
		return -EINVAL;
	ret = quicklog_take_root(&root);
	if (!ret)
		ret = simple_read_from_buffer(to, count, position, &root, sizeof(root));
	memzero_explicit(&root, sizeof(root));
	ql_wipe_traces();
	return ret;
}

static const struct file_operations root_fops = {
	.owner = THIS_MODULE,
	.open = guarded_open,
	.read = root_read,
};

static int open_command(char *line, size_t length)
{
	struct ql_label label;

	return ql_label_parse(line, length, &label) ? quicklog_open(&label, line) : -EINVAL;
}

static bool is_character(const char *line, size_t length, char character)
{
	return length == 1 && line[0] == character;
}

static int seal_command(char *line, size_t length)
{
	char nonce[QL_NONCE_MAX + 1] = "";

	if (ql_nonce_is_valid(line, length))
		memcpy(nonce, line, length);
	else if (!is_character(line, length, '-'))
		return -EINVAL;
	return quicklog_ask(nonce, line);
}

static int close_command(char *line, size_t length)
{
	return is_character(line, length, '1') ? quicklog_close(line) : -EINVAL;
}

static int discard_command(char *line, size_t length)
{
	return is_character(line, length, '1') ? quicklog_discard_unopened() : -EINVAL;
}

static ssize_t command_write(struct file *file, const char __user *from, size_t count,
			     loff_t *position)
{
	const struct control_file *control = file_inode(file)->i_private;
	char *line;
	int length;

	BUILD_BUG_ON(QL_SEAL_MAX >= SIMPLE_TRANSACTION_LIMIT);
	if (!quicklog_is_permitted())
		return -EPERM;
	if (!count || count > QL_LABEL_MAX + 1)
		return -EINVAL;
	line = simple_transaction_get(file, from, count);
	if (IS_ERR(line))
		return PTR_ERR(line);
	length = control->command(line, count - (line[count - 1] == '\n'));
	if (length < 0)
		return length;
	if (length)
		line[length++] = '\n';
	simple_transaction_set(file, length);
	return count;
}

static ssize_t command_read(struct file *file, char __user *to, size_t count, loff_t *position)
{
	return quicklog_is_permitted() ? simple_transaction_read(file, to, count, position) :
					 -EPERM;
}

static const struct file_operations command_fops = {
	.owner = THIS_MODULE,
	.open = guarded_open,
	.write = command_write,
	.read = command_read,
	.release = simple_transaction_release,
};

static const struct file_operations recorder_fops = {
	.owner = THIS_MODULE,
	.open = guarded_open,
	.unlocked_ioctl = quicklog_recorder_ioctl,
	.release = quicklog_recorder_release,
};

static const struct control_file control_files[] = {
	{ "status", 0400, &status_fops },
	{ "root", 0400, &root_fops },
	{ "open", 0600, &command_fops, open_command },
	{ "seal", 0600, &command_fops, seal_command },
	{ "close", 0600, &command_fops, close_command },
	{ "discard", 0200, &command_fops, discard_command },
	{ "recorder", 0600, &recorder_fops },
};

static struct dentry *directory;
static struct dentry *entries[ARRAY_SIZE(control_files)];

/*
 * An O_PATH descriptor keeps a file's inode, but not the module. Reopening it through /proc
 * must find operations that are still there.
 */
static void remove_file(struct dentry *entry)
{
	struct inode *inode;

	if (IS_ERR_OR_NULL(entry))
		return;
	inode = d_inode(entry);
	ihold(inode);
	securityfs_remove(entry);
	make_bad_inode(inode);
	iput(inode);
}

void quicklog_securityfs_exit(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		remove_file(entries[i]);
	securityfs_remove(directory);
}

int __init quicklog_securityfs_init(void)
{
	directory = securityfs_create_dir("quicklog", NULL);
	if (IS_ERR(directory))
		return PTR_ERR(directory);
	for (size_t i = 0; i < ARRAY_SIZE(control_files); i++) {
		const struct control_file *control = &control_files[i];

		entries[i] = securityfs_create_file(control->name, control->mode, directory,
						    (void *)control, control->fops);
		if (IS_ERR(entries[i])) {
			quicklog_securityfs_exit();
			return PTR_ERR(entries[i]);
		}
	}
	return 0;
}
