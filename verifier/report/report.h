/* SPDX-License-Identifier: MIT */
/* A result, written for people and for programs. Each call flushes, and returns false on failure. */
#ifndef QL_VERIFIER_REPORT_REPORT_H
#define QL_VERIFIER_REPORT_REPORT_H

#include <stdio.h>

#include "verifier/result/result.h"

/* On a terminal it wraps lines, and uses colour unless NO_COLOR is set. */
bool ql_report_text(FILE *out, const struct ql_result *result);

bool ql_report_json(FILE *out, const struct ql_result *result);

/* One self-contained page. command is the whole command line, ended by NULL. */
bool ql_report_html(FILE *out, const struct ql_result *result, char *const *command);

#endif
