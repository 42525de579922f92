// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The module's audit_log_format() and audit_log_d_path(). They give the stock
 * kernel's bytes for less work, which is what pays for signing.
 */
#include "module.h"

#include <linux/dcache.h>

#include "../audit_format.h"

#define USUAL_PATH_MAX 128

/* Returns false, with the record's length unchanged, if the text needs text_add(). */
bool text_add_quickly(struct audit_buffer *ab, const char *format, va_list args)
{
	int length;

	if (!ab)
		return true;
	length =
		audit_format_simple(skb_tail_pointer(ab->skb), skb_tailroom(ab->skb), format, args);
	if (length < 0)
		return false;
	__skb_put(ab->skb, length);
	return true;
}

/* Only the stock code knows how this buffer may be grown. It does so for a filler. */
static bool make_room(struct audit_buffer *ab, unsigned int length)
{
	static const char filler[] = { [0 ... 253] = 'x', '\0' };
	unsigned int start = ab->skb->len, before;

	do {
		before = ab->skb->len;
		stock_log_untrustedstring(ab, filler);
	} while (ab->skb->len > before && ab->skb->len - start <= length);
	__skb_trim(ab->skb, start);
	return skb_tailroom(ab->skb) > length;
}

void text_add(struct audit_buffer *ab, const char *format, va_list args)
{
	struct sk_buff *skb = ab->skb;
	va_list first_try;
	int length;

	va_copy(first_try, args);
	length = vsnprintf(skb_tail_pointer(skb), skb_tailroom(skb), format, first_try);
	va_end(first_try);
	if (length >= skb_tailroom(skb)) {
		if (!make_room(ab, length))
			return;
		/* A string may have grown since the first try. */
		length = vscnprintf(skb_tail_pointer(skb), skb_tailroom(skb), format, args);
	}
	skb_put(skb, length);
}

/* For each path, the stock function allocates 8 KiB, which init_on_alloc then clears. */
void text_add_path(struct audit_buffer *ab, const char *prefix, const struct path *path)
{
	char usual[USUAL_PATH_MAX];
	const char *name = d_path(path, usual, sizeof(usual));

	if (IS_ERR(name)) {
		stock_log_d_path(ab, prefix, path);
		return;
	}
	if (prefix)
		audit_log_format(ab, "%s", prefix);
	stock_log_untrustedstring(ab, name);
}
