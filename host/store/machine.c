// SPDX-License-Identifier: MIT
#include "host/store/machine.h"

#include <ctype.h>
#include <string.h>

#include <openssl/sha.h>

#include "common/base/file.h"
#include "common/base/system_path.h"

#define MARK_CONTEXT "quicklog v1 machine "
#define ID_DIGITS 32

/* Both sources are 128 bits in hex. Anything else, such as "uninitialized", is no id. */
static void read_mark(const char *source, uint8_t mark[QL_MACHINE_MARK_BYTES])
{
	char path[PATH_MAX], text[64], message[sizeof(MARK_CONTEXT) + sizeof(text)] = MARK_CONTEXT;
	uint8_t digest[SHA256_DIGEST_LENGTH] = { 0 };
	size_t length = strlen(MARK_CONTEXT);

	ql_file_read_text(ql_system_path(path, source), text, sizeof(text));
	for (const char *at = text; *at; at++)
		if (isxdigit((unsigned char)*at))
			message[length++] = (char)tolower((unsigned char)*at);
	if (length == strlen(MARK_CONTEXT) + ID_DIGITS)
		SHA256((const uint8_t *)message, length, digest);
	memcpy(mark, digest, QL_MACHINE_MARK_BYTES);
}

void ql_machine_identify(struct ql_machine *machine)
{
	read_mark("/etc/machine-id", machine->system);
	read_mark("/sys/class/dmi/id/product_uuid", machine->firmware);
}

static bool marks_differ(const uint8_t *a, const uint8_t *b)
{
	static const uint8_t absent[QL_MACHINE_MARK_BYTES];

	return memcmp(a, absent, sizeof(absent)) != 0 && memcmp(b, absent, sizeof(absent)) != 0 &&
	       memcmp(a, b, sizeof(absent)) != 0;
}

const char *ql_machine_difference(const struct ql_machine *a, const struct ql_machine *b)
{
	if (marks_differ(a->system, b->system))
		return "/etc/machine-id";
	return marks_differ(a->firmware, b->firmware) ? "the firmware's product UUID" : NULL;
}
