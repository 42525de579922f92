// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Measures signing inside the kernel. Each write to a file in /proc/quicklog-bench
 * is signed as one record, so each pays for saving and restoring the writer's FPU
 * state. Writes to "none" do all else. The keys are fixed, and the audit log is not touched.
 */
#include "simd.h"

#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/uaccess.h>

#include "core/record.h"
#include "core/secret.h"

#define TEXT_MAX 512
#define RECORD_TYPE 1300

static DEFINE_SPINLOCK(lock);
static const struct {
	const char *name;
	u32 tags;
} modes[] = { { "aggregate", 0 }, { "tags", 1 }, { "groups", 32 } };
static struct ql_signer signers[ARRAY_SIZE(modes)];
static struct proc_dir_entry *folder;

static void sign(struct ql_signer *signer, u8 *text, size_t length)
{
	const struct ql_backend *backend = quicklog_simd_begin();
	struct ql_record record = { text, ql_record_rewrite(backend, text, length), RECORD_TYPE };
	static char seal[QL_SEAL_MAX];
	unsigned long flags;

	spin_lock_irqsave(&lock, flags);
	ql_signer_sign(backend, signer, &record, (char *)text + record.length);
	if (signer->records == quicklog_params.segment_size)
		ql_signer_seal(backend, signer, QL_WHY_FULL, "", seal, 0);
	backend->wipe_registers();
	if (signer->records && backend != &ql_backend_portable)
		ql_wipe_traces_shallow();
	else
		ql_wipe_traces();
	spin_unlock_irqrestore(&lock, flags);
	quicklog_simd_end(backend);
}

static ssize_t on_write(struct file *file, const char __user *from, size_t count, loff_t *position)
{
	struct ql_signer *signer = pde_data(file_inode(file));
	u8 text[TEXT_MAX + QL_TRAILER_MAX];

	if (count > TEXT_MAX)
		return -EINVAL;
	if (copy_from_user(text, from, count))
		return -EFAULT;
	if (signer)
		sign(signer, text, count);
	return count;
}

static const struct proc_ops operations = { .proc_write = on_write };

static int __init load(void)
{
	static const struct ql_label label = { .name = "bench" };
	struct ql_block root = {};
	int err = quicklog_choose_backend();

	if (err)
		return err;
	folder = proc_mkdir("quicklog-bench", NULL);
	if (!folder || !proc_create_data("none", 0200, folder, &operations, NULL))
		err = -ENOMEM;
	for (size_t i = 0; !err && i < ARRAY_SIZE(modes); i++) {
		ql_signer_start(&ql_backend_portable, &signers[i], &root, modes[i].tags);
		ql_signer_take_root(&signers[i], &root);
		ql_signer_open(&signers[i], &label);
		if (!proc_create_data(modes[i].name, 0200, folder, &operations, &signers[i]))
			err = -ENOMEM;
	}
	if (err) {
		proc_remove(folder);
		return err;
	}
	pr_info("measuring the %s back end\n", quicklog_backend->name);
	return 0;
}
module_init(load);

static void __exit unload(void)
{
	proc_remove(folder);
}
module_exit(unload);

MODULE_DESCRIPTION("Measures QuickLog's signing");
MODULE_LICENSE("Dual MIT/GPL");
