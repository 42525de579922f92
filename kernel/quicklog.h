/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the signer's files share. */
#ifndef _QUICKLOG_H
#define _QUICKLOG_H

#undef pr_fmt
#define pr_fmt(fmt) "quicklog: " fmt

#include <linux/skbuff.h>

#include "core/signer.h"
#include "hooks.h"
#ifdef MODULE
#include "module/compat.h"
#endif

/* The same signer also builds as an out-of-tree module, which has no delivery fixes to rely on. */
#define QUICKLOG_IS_MODULE __is_defined(MODULE)

/* params.c */

struct quicklog_params {
	unsigned int tags;
	unsigned int segment_size;
	unsigned int tick;
	unsigned int idle_tick;
	unsigned int max_stall;
	char backend[16];
};

extern struct quicklog_params quicklog_params;

/* simd.c */

/* The back end for contexts that may use vector registers; NULL if none works. */
extern const struct ql_backend *quicklog_backend;

int quicklog_choose_backend(void);

/* seal_buffer.c */

/* A seal, and the EOE record that keeps parsers from waiting for more of its event. */
struct quicklog_seal_buffer {
	struct sk_buff *seal;
	struct sk_buff *eoe;
};

bool quicklog_seal_buffer_alloc(struct quicklog_seal_buffer *buffer, gfp_t gfp);
void quicklog_seal_buffer_free(struct quicklog_seal_buffer *buffer);
size_t quicklog_seal_buffer_stamp(struct quicklog_seal_buffer *buffer, unsigned int serial);
void quicklog_set_text_length(struct sk_buff *skb, size_t length);

/* stream.c */

/* The parts of the audit subsystem that the signer works on. */
struct quicklog_audit {
	struct sk_buff_head *queue;
	struct sk_buff_head *held;
	void (*wake)(void); /* kauditd */
	unsigned int (*serial)(void);
};

/* All but the secrets. */
struct quicklog_status {
	bool enabled;
	enum ql_phase phase;
	struct ql_label label;
	u64 segment;
	u32 records;
	u64 faults;
	u64 dropped;
	u64 signed_total;
	u64 signed_portable;
	u64 last_seal_jiffies; /* 0 before the first seal */
	u32 queued;
};

void quicklog_stream_init(const struct quicklog_audit *audit);
void quicklog_stream_exit(void);
void quicklog_get_status(struct quicklog_status *status);
int quicklog_take_root(struct ql_block *root);
int quicklog_discard_unopened(void);
void quicklog_forget_stream(void);
void quicklog_suspend_signing(void);
void quicklog_resume_signing(void);
u32 quicklog_last_seal_mark(void);
int quicklog_deliver_to(const atomic_t *recorder_drops);
void quicklog_count_recorder_fault(void);

/* These three copy their seal to text (QL_SEAL_MAX bytes), and return its length or an error. */
int quicklog_open(const struct ql_label *label, char *text);
int quicklog_ask(const char *nonce, char *text);
int quicklog_close(char *text);

/* power.c */

void quicklog_power_init(void);
void quicklog_power_exit(void);

/* recorder.c */

long quicklog_recorder_ioctl(struct file *control, unsigned int request, unsigned long argument);
int quicklog_recorder_release(struct inode *inode, struct file *control);
bool quicklog_recorder_is_attached(void);
void quicklog_recorder_exit(void);

/* securityfs.c */

bool quicklog_is_permitted(void);
int quicklog_securityfs_init(void);
void quicklog_securityfs_exit(void);

#endif
