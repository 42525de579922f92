/* SPDX-License-Identifier: MIT */
/* The two forms of `quicklog status`. */
#ifndef QL_CLI_STATUS_REPORT_H
#define QL_CLI_STATUS_REPORT_H

#include "host/audit/diagnosis.h"

void cli_status_print_text(const struct ql_host_facts *facts, const struct ql_diagnosis *diagnosis);
/* False if memory ran out. */
bool cli_status_print_json(const struct ql_host_facts *facts, const struct ql_diagnosis *diagnosis);

#endif
