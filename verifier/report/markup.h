/* SPDX-License-Identifier: MIT */
/* The pieces of the HTML report that are not prose. */
#ifndef QL_VERIFIER_REPORT_MARKUP_H
#define QL_VERIFIER_REPORT_MARKUP_H

#include <stdio.h>

#include "verifier/result/result.h"

/* Writes markup, and in place of each '$' the next argument: a phrase's text, kept as text. */
void ql_markup(FILE *out, const char *markup, ...);

/* From the doctype to the opening of the body. */
void ql_markup_head(FILE *out, const char *title);

void ql_markup_timeline(FILE *out, const struct ql_host_result *host);

#endif
