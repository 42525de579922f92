/* SPDX-License-Identifier: MIT */
/* What a stream can show. */
#ifndef QL_VERIFIER_REPORT_TERMINAL_H
#define QL_VERIFIER_REPORT_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

struct ql_terminal {
	unsigned int columns; /* 0 for a file or a pipe */
	bool takes_escapes;
	bool wants_colour;
};

struct ql_terminal ql_terminal_of(FILE *stream);

#endif
