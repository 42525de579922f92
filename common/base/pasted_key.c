// SPDX-License-Identifier: MIT
#include "common/base/pasted_key.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/core/types.h"

#define DIGITS "0123456789"
#define ENCODED_CHARACTERS \
	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" DIGITS "+/=: \t\r\n"
#define ENCODED_LENGTH_MIN 32

/* A shell drops a binary file's NULs, and splits a text that is not quoted into words. */
static const char *const marks[] = {
	"-----BEGIN",
	"KEY-----",
	"MC4CAQAwBQYDK2V", /* an X25519 or Ed25519 key in PKCS #8, as Base64 */
	"302e020100300506032b65", /* as hex */
	"\x30\x2e\x02\x01\x30\x05\x06\x03\x2b\x65", /* as it is */
	"LS0tLS1CRUdJTi", /* a whole PEM file, as Base64 */
	"quicklog-keystream-v",
	"quicklog-public-signer\n",
	"quicklog-public-authority\n",
	"quicklog-public-hashkey\n",
	"quicklog-public-supply v=",
	"cXVpY2tsb2ct", /* any of those five, as Base64 */
};

static bool refuse(struct ql_error *error)
{
	return ql_fail(
		error,
		"give the path of a file that holds it, or <(printenv VARIABLE). Other users may have seen it in the list of processes",
		"an argument looks like a key, and not like a path, so it is not shown");
}

static bool is_absent(const char *path)
{
	return access(path, F_OK) && errno != EACCES;
}

bool ql_refuse_pasted_key(const char *text, struct ql_error *error)
{
	for (size_t i = 0; text && i < QL_COUNT(marks); i++)
		if (strstr(text, marks[i]) && is_absent(text))
			return refuse(error);
	return true;
}

bool ql_refuse_key_as_path(const char *path, struct ql_error *error)
{
	size_t length = strlen(path);
	bool is_encoded = length >= ENCODED_LENGTH_MIN &&
			  strspn(path, ENCODED_CHARACTERS) == length && strpbrk(path, DIGITS);

	if ((is_encoded || strchr(path, '\n')) && is_absent(path))
		return refuse(error);
	return ql_refuse_pasted_key(path, error);
}
