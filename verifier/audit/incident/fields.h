/* SPDX-License-Identifier: MIT */
/*
 * A record's name=value fields. In a message from user space the kernel writes the sender's ids,
 * and then the sender's own text behind msg='. Only the first part can say who acted.
 */
#ifndef QL_VERIFIER_AUDIT_INCIDENT_FIELDS_H
#define QL_VERIFIER_AUDIT_INCIDENT_FIELDS_H

#include <libaudit.h>

#include "verifier/audit/line.h"

struct ql_fields {
	struct ql_slice kernel;
	struct ql_slice message;
};

struct ql_fields ql_fields_of(const struct ql_record *record);

/* name has no "=". Each of these is false, or leaves out empty, if there is no such field. */
bool ql_field_number(struct ql_slice fields, const char *name, uint32_t *number);
bool ql_field_is(struct ql_slice fields, const char *name, const char *value);
/* Without its quotes, and cut to fit. "?" and "(null)" are no value. */
void ql_field_text(struct ql_slice fields, const char *name, char *out, size_t size);
/* The same for a field that is in hex unless it is quoted. NULs in it become spaces. */
void ql_field_encoded(struct ql_slice fields, const char *name, char *out, size_t size);

/* False if the record names no login session, as those of daemons do not. */
bool ql_fields_login(const struct ql_fields *fields, uint32_t *auid, uint32_t *ses);

/* Whether records of this type only add to the SYSCALL record of their event. */
static inline bool ql_type_is_auxiliary(uint16_t type)
{
	return type > AUDIT_SYSCALL && type <= AUDIT_PROCTITLE && type != AUDIT_CONFIG_CHANGE &&
	       type != AUDIT_KERNEL_OTHER && type != AUDIT_TTY && type != AUDIT_SECCOMP;
}

#endif
