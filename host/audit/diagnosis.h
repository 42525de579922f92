/* SPDX-License-Identifier: MIT */
/* From facts about a host to its problems, each with its fix. */
#ifndef QL_HOST_AUDIT_DIAGNOSIS_H
#define QL_HOST_AUDIT_DIAGNOSIS_H

#include "host/audit/facts.h"

#define QL_PROBLEMS_MAX 32 /* more than there are checks */

enum ql_health {
	QL_HEALTH_OK,
	QL_HEALTH_WARNING, /* records are protected, but something will cause trouble */
	QL_HEALTH_ERROR, /* they are not, or will not be after the next boot */
};

struct ql_problem {
	const char *id; /* stable, for monitoring */
	enum ql_health level;
	struct ql_error text;
};

struct ql_diagnosis {
	enum ql_health health; /* the worst problem's */
	struct ql_problem problems[QL_PROBLEMS_MAX];
	size_t count;
};

const char *ql_health_name(enum ql_health health);
void ql_diagnose(const struct ql_host_facts *facts, struct ql_diagnosis *diagnosis);

/* For the checks themselves. The first two add a problem, and return its text to be filled in. */
struct ql_error *ql_diagnosis_error(struct ql_diagnosis *diagnosis, const char *id);
struct ql_error *ql_diagnosis_warning(struct ql_diagnosis *diagnosis, const char *id);
void ql_diagnose_auditd(const struct ql_host_facts *facts, struct ql_diagnosis *out);

#endif
