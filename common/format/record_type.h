/* SPDX-License-Identifier: MIT */
/* Record types as auditd writes them: libaudit's exact names, or UNKNOWN[number]. Thread-safe. */
#ifndef QL_COMMON_FORMAT_RECORD_TYPE_H
#define QL_COMMON_FORMAT_RECORD_TYPE_H

#include <stddef.h>
#include <stdint.h>

#define QL_TYPE_NAME_SIZE 48 /* with the NUL */

#define QL_TYPE_UNKNOWN_NAME (-1) /* of the form [A-Z0-9_]+, but not a name that is known here */
#define QL_TYPE_MALFORMED (-2)

/* 0 to 65535, or one of the two above. One hash look-up; name needs no NUL. */
int ql_record_type_parse(const char *name, size_t length);

/* Returns out. */
char *ql_record_type_name(char out[QL_TYPE_NAME_SIZE], uint16_t type);

#endif
