// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "xmac.h"

bool ql_xmac(const struct ql_backend *backend, const struct ql_block *key, const uint8_t *message,
	     size_t length, struct ql_block *tag)
{
	if (length == 0 || length > QL_XMAC_MAX)
		return false;
	backend->mac(key, -1, message, length, tag);
	return true;
}

bool ql_tag(const struct ql_backend *backend, const struct ql_block *key, uint16_t type,
	    const uint8_t *text, size_t length, struct ql_block *tag)
{
	if (length > QL_TAG_TEXT_MAX)
		return false;
	backend->mac(key, type, text, length, tag);
	return true;
}

bool ql_sign_runs(const struct ql_backend *backend, const struct ql_run *runs, size_t count)
{
	for (size_t r = 0; r < count; r++) {
		for (size_t i = 0; i < runs[r].count; i++) {
			if (runs[r].records[i].length > QL_TAG_TEXT_MAX)
				return false;
		}
	}
	backend->sign_runs(runs, count);
	return true;
}
