// SPDX-License-Identifier: MIT
#include "common/base/error.h"

#include <errno.h>
#include <stdarg.h>

#include "common/base/escape.h"

void ql_error_set(struct ql_error *error, const char *hint, const char *format, ...)
{
	int saved = errno;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->cause, sizeof(error->cause), format, arguments);
	va_end(arguments);
	snprintf(error->hint, sizeof(error->hint), "%s", hint ? hint : "");
	errno = saved;
}

void ql_error_hint(struct ql_error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->hint, sizeof(error->hint), format, arguments);
	va_end(arguments);
}

void ql_error_prefix(struct ql_error *error, const char *format, ...)
{
	const struct ql_error inner = *error;
	char place[sizeof(error->cause) / 2];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(place, sizeof(place), format, arguments);
	va_end(arguments);
	ql_error_set(error, inner.hint, "%s: %s", place, inner.cause);
}

void ql_error_print(FILE *out, const char *program, const struct ql_error *error)
{
	fprintf(out, "%s: ", program);
	ql_escape_print_string(out, error->cause);
	if (error->hint[0]) {
		fputs("\nhint: ", out);
		ql_escape_print_string(out, error->hint);
	}
	fputc('\n', out);
}
