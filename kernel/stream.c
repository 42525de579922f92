// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The running stream: signing, sealing and queueing.
 *
 * The audit queue's own lock guards everything here. Signing a record, erasing
 * its key and queueing it are therefore one step, and queue order is key order.
 */
#include "simd.h"

#include <linux/jiffies.h>
#include <linux/random.h>
#include <linux/timer.h>
#include <linux/timex.h>
#include <net/netlink.h>
#include <asm/archrandom.h>

#include "core/record.h"
#include "core/secret.h"

static void on_tick(struct timer_list *timer);

/* All zero if signing is disabled. */
static struct quicklog_audit audit __ro_after_init;

static struct ql_signer signer;
static bool suspended;
static DEFINE_TIMER(tick_timer, on_tick);
static u64 signed_total;
static u64 signed_portable;
static u64 last_seal_jiffies;
static u32 last_seal_mark;
/* The records that the recorder's socket had no room for; NULL where the daemon writes the log. */
static const atomic_t *recorder_drops;
static int drops_counted;

/* The state of a critical section that uses keys. */
struct section {
	const struct ql_backend *backend;
	unsigned long flags;
};

static void enter(struct section *section) __acquires(&audit.queue->lock)
{
	section->backend = quicklog_simd_begin();
	spin_lock_irqsave(&audit.queue->lock, section->flags);
}

/* Traces are wiped while interrupts are still off: one would copy registers to memory. */
static __always_inline void leave(struct section *section, void (*wipe_traces)(void))
	__releases(&audit.queue->lock)
{
	section->backend->wipe_registers();
	wipe_traces();
	spin_unlock_irqrestore(&audit.queue->lock, section->flags);
	quicklog_simd_end(section->backend);
}

/* The module checks these numbers on delivery. 0 is left for what did not pass here. */
static void queue_in_order(struct sk_buff *skb)
{
	static u32 sequence;

	if (QUICKLOG_IS_MODULE)
		skb->mark = ++sequence ?: ++sequence;
	__skb_queue_tail(audit.queue, skb);
}

/* The number that the module gave the newest seal, or 0. */
u32 quicklog_last_seal_mark(void)
{
	return READ_ONCE(last_seal_mark);
}

static void arm_tick(unsigned int seconds)
{
	mod_timer(&tick_timer, jiffies + (unsigned long)seconds * HZ);
}

/*
 * A hibernation image holds the random number generator's state, which is not
 * reseeded on resume. So mix in what no image holds.
 */
static void draw_root(struct ql_block *root)
{
	unsigned long fresh[QL_BLOCK_BYTES / sizeof(long)] = {};

	for (size_t i = 0; i < ARRAY_SIZE(fresh); i++) {
		if (!arch_get_random_longs(&fresh[i], 1))
			fresh[i] = random_get_entropy();
	}
	get_random_bytes(root, sizeof(*root));
	ql_block_xor(root, (const struct ql_block *)fresh);
	memzero_explicit(fresh, sizeof(fresh));
}

/* Not inline, here and below, so that its frame lies where ql_wipe_traces() reaches. */
static noinline void start_if_idle(const struct ql_backend *backend)
{
	struct ql_block root;

	if (signer.phase != QL_PHASE_IDLE || READ_ONCE(suspended) || !rng_is_initialized())
		return;
	draw_root(&root);
	ql_signer_start(backend, &signer, &root, quicklog_params.tags);
	memzero_explicit(&root, sizeof(root));
}

/* Only seals report faults, so it is enough to look before each. */
static void count_recorder_drops(void)
{
	int drops = recorder_drops ? atomic_read(recorder_drops) : drops_counted;

	signer.faults += drops != drops_counted;
	drops_counted = drops;
}

/* Consumes the buffer. The stream must be open. Returns the seal's length. */
static noinline size_t queue_seal(const struct ql_backend *backend,
				  struct quicklog_seal_buffer *buffer, enum ql_why why,
				  const char *nonce, char *copy)
{
	size_t length = quicklog_seal_buffer_stamp(buffer, audit.serial());
	char *text = nlmsg_data(nlmsg_hdr(buffer->seal));

	count_recorder_drops();
	length = ql_signer_seal(backend, &signer, why, nonce, text, length);
	quicklog_set_text_length(buffer->seal, length);
	if (copy)
		memcpy(copy, text, length);
	queue_in_order(buffer->seal);
	WRITE_ONCE(last_seal_mark, buffer->seal->mark);
	__skb_queue_tail(audit.queue, buffer->eoe);
	*buffer = (struct quicklog_seal_buffer){};

	last_seal_jiffies = get_jiffies_64();
	arm_tick(quicklog_params.idle_tick);
	return length;
}

/* If there is no buffer, no key is used and the segment goes on. */
static noinline bool try_to_seal(const struct ql_backend *backend, enum ql_why why)
{
	struct quicklog_seal_buffer buffer;

	if (signer.phase != QL_PHASE_OPEN || !quicklog_seal_buffer_alloc(&buffer, GFP_ATOMIC))
		return false;
	queue_seal(backend, &buffer, why, "", NULL);
	return true;
}

static void on_tick(struct timer_list *timer)
{
	struct section section;

	enter(&section);
	/* If it is pending again, it fired for a segment that has ended meanwhile. */
	if (signer.phase == QL_PHASE_OPEN && !timer_pending(timer) &&
	    !try_to_seal(section.backend, QL_WHY_TICK))
		arm_tick(1);
	leave(&section, ql_wipe_traces);
	audit.wake();
}

static noinline void make_room_for_record(const struct ql_backend *backend)
{
	if (ql_signer_is_exhausted(&signer) && !try_to_seal(backend, QL_WHY_FULL))
		ql_signer_abandon_segment(backend, &signer);
	start_if_idle(backend);
}

/* Returns whether anything ran that leaves deeper traces than a vector back end's sign(). */
static bool sign_and_queue(const struct ql_backend *backend, struct sk_buff *skb,
			   const struct ql_record *record)
{
	bool portable = backend == &ql_backend_portable;
	bool deep = signer.phase == QL_PHASE_IDLE || ql_signer_is_exhausted(&signer);
	char *text = nlmsg_data(nlmsg_hdr(skb));
	size_t length;
	int trailer;

	if (unlikely(deep))
		make_room_for_record(backend);
	/* This fails only while no stream can start; the record is then queued unsigned. */
	trailer = ql_signer_sign(backend, &signer, record, text + record->length);
	if (likely(trailer >= 0)) {
		signed_total++;
		signed_portable += portable;
	}
	length = record->length + max(trailer, 0);
	if (length != nlmsg_hdr(skb)->nlmsg_len)
		quicklog_set_text_length(skb, length);
	queue_in_order(skb);

	if (signer.phase == QL_PHASE_OPEN) {
		if (unlikely(signer.records == 1))
			arm_tick(quicklog_params.tick);
		if (unlikely(signer.records >= quicklog_params.segment_size)) {
			try_to_seal(backend, QL_WHY_FULL);
			deep = true;
		}
	}
	return deep || portable;
}

/* Any record may end a group: which one does is known only under the lock. */
static bool reserve_trailer(struct sk_buff *skb, gfp_t gfp)
{
	return skb_tailroom(skb) > QL_TRAILER_MAX ||
	       !pskb_expand_head(skb, 0, QL_TRAILER_MAX + 1, gfp);
}

/**
 * quicklog_sign_and_queue - sign a finished record and put it on the audit queue
 * @skb: the record, with its text's length in nlmsg_len
 * @gfp: how its buffer may be grown
 *
 * The caller wakes kauditd.
 *
 * Return: false if records of this type are not signed; @skb is then untouched.
 */
bool quicklog_sign_and_queue(struct sk_buff *skb, gfp_t gfp)
{
	struct ql_record record = { .type = nlmsg_hdr(skb)->nlmsg_type };
	struct section section;
	u8 *text;

	if (!audit.queue || !ql_type_is_signed(record.type))
		return false;
	if (quicklog_params.tags && !reserve_trailer(skb, gfp)) {
		/* Not audit_log_lost(), which can panic: only the signer needed this memory. */
		quicklog_count_drop();
		kfree_skb(skb);
		return true;
	}
	text = nlmsg_data(nlmsg_hdr(skb));
	record.text = text;

	/* As enter(), but the rewrite needs no lock. */
	section.backend = quicklog_simd_begin();
	record.length = ql_record_rewrite(section.backend, text, nlmsg_hdr(skb)->nlmsg_len);
	spin_lock_irqsave(&audit.queue->lock, section.flags);
	if (unlikely(sign_and_queue(section.backend, skb, &record)))
		leave(&section, ql_wipe_traces);
	else
		leave(&section, ql_wipe_traces_shallow);
	return true;
}

static void count(u64 *counter)
{
	unsigned long flags;

	if (!audit.queue)
		return;
	spin_lock_irqsave(&audit.queue->lock, flags);
	(*counter)++;
	spin_unlock_irqrestore(&audit.queue->lock, flags);
}

bool quicklog_has_recorder(void)
{
	return READ_ONCE(recorder_drops);
}

/*
 * Signed records may not have reached the daemon. That is no loss to a recorder's log, and a fault
 * without a loss would let nearby tampering pass for one.
 */
void quicklog_count_fault(void)
{
	if (!quicklog_has_recorder())
		count(&signer.faults);
}

void quicklog_count_recorder_fault(void)
{
	count(&signer.faults);
}

/* A record was lost before it was signed. */
void quicklog_count_drop(void)
{
	count(&signer.dropped);
}

/* A queued record will never reach the daemon. */
void quicklog_undelivered(const struct sk_buff *skb)
{
	if (ql_type_is_signed(nlmsg_hdr(skb)->nlmsg_type))
		quicklog_count_fault();
}

/* With a label, opens the stream first. */
static int seal_on_request(const struct ql_label *label, enum ql_why why, const char *nonce,
			   char *text)
{
	struct quicklog_seal_buffer buffer;
	struct section section;
	int ret;

	if (!audit.queue)
		return -ENODEV;
	if (!quicklog_seal_buffer_alloc(&buffer, GFP_KERNEL))
		return -ENOMEM;

	enter(&section);
	if (label && !ql_signer_open(&signer, label))
		ret = signer.phase == QL_PHASE_OPEN ? -EBUSY : -ESTALE;
	else if (signer.phase != QL_PHASE_OPEN)
		ret = -ENOTCONN;
	else
		ret = queue_seal(section.backend, &buffer, why, nonce, text);
	start_if_idle(section.backend);
	leave(&section, ql_wipe_traces);

	quicklog_seal_buffer_free(&buffer);
	audit.wake();
	return ret;
}

int quicklog_open(const struct ql_label *label, char *text)
{
	return seal_on_request(label, QL_WHY_OPEN, "", text);
}

int quicklog_ask(const char *nonce, char *text)
{
	return seal_on_request(NULL, QL_WHY_ASK, nonce, text);
}

int quicklog_close(char *text)
{
	return seal_on_request(NULL, QL_WHY_CLOSE, "", text);
}

int quicklog_take_root(struct ql_block *root)
{
	static const int errors[] = {
		[QL_PHASE_IDLE] = -EAGAIN,
		[QL_PHASE_OPENING] = -EALREADY,
		[QL_PHASE_OPEN] = -EBUSY,
	};
	struct section section;
	int err;

	if (!audit.queue)
		return -ENODEV;
	enter(&section);
	start_if_idle(section.backend);
	err = ql_signer_take_root(&signer, root) ? 0 : errors[signer.phase];
	leave(&section, ql_wipe_traces);
	return err;
}

/* Starts anew, unless a stream is open. With `destination`, the new one goes elsewhere. */
static int restart(const atomic_t *const *destination)
{
	struct section section;
	int err = -EBUSY;

	if (!audit.queue)
		return -ENODEV;
	enter(&section);
	if (signer.phase != QL_PHASE_OPEN) {
		if (destination) {
			count_recorder_drops();
			WRITE_ONCE(recorder_drops, *destination);
			drops_counted = recorder_drops ? atomic_read(recorder_drops) : 0;
		}
		ql_signer_discard(&signer);
		start_if_idle(section.backend);
		err = 0;
	}
	leave(&section, ql_wipe_traces);
	return err;
}

int quicklog_discard_unopened(void)
{
	return restart(NULL);
}

/*
 * Has the log written by the recorder whose socket counts `drops`, or with NULL by the daemon.
 * A stream lies in one log, so this fails if one is open, and discards one that is not.
 */
int quicklog_deliver_to(const atomic_t *drops)
{
	return restart(&drops);
}

/*
 * Erases the stream, open or not. The next record starts a new one. Works in any context,
 * since the device-tree driver for VM forks calls from a hard interrupt.
 */
void quicklog_forget_stream(void)
{
	unsigned long flags;

	spin_lock_irqsave(&audit.queue->lock, flags);
	ql_signer_discard(&signer);
	spin_unlock_irqrestore(&audit.queue->lock, flags);
}

/* Erases the stream, and starts no other until quicklog_resume_signing(). */
void quicklog_suspend_signing(void)
{
	WRITE_ONCE(suspended, true);
	quicklog_forget_stream();
}

void quicklog_resume_signing(void)
{
	WRITE_ONCE(suspended, false);
}

void quicklog_get_status(struct quicklog_status *status)
{
	struct section section;

	*status = (struct quicklog_status){ .enabled = !!audit.queue };
	if (!status->enabled)
		return;
	enter(&section);
	start_if_idle(section.backend);
	count_recorder_drops();
	status->phase = signer.phase;
	status->label = signer.label;
	status->segment = signer.segment;
	status->records = signer.records;
	status->faults = signer.faults;
	status->dropped = signer.dropped;
	status->signed_total = signed_total;
	status->signed_portable = signed_portable;
	status->last_seal_jiffies = last_seal_jiffies;
	status->queued = skb_queue_len(audit.queue);
	if (!recorder_drops)
		status->queued += skb_queue_len_lockless(audit.held);
	leave(&section, ql_wipe_traces);
}

void __init quicklog_stream_init(const struct quicklog_audit *parts)
{
	audit = *parts;
	pr_info("signing audit records with the %s back end, tags=%u\n", quicklog_backend->name,
		quicklog_params.tags);
}

/* No record may arrive any more. */
void quicklog_stream_exit(void)
{
	quicklog_suspend_signing();
	timer_delete_sync(&tick_timer);
	quicklog_recorder_exit();
}
