/* SPDX-License-Identifier: MIT */
/*
 * Prints records to standard output, as lines of a log or as JSON. Whatever a record holds stays
 * text: it is escaped on a terminal, and always in JSON.
 */
#ifndef QL_CLI_RECORDS_H
#define QL_CLI_RECORDS_H

#include "common/format/record_type.h"
#include "verifier/judge/options.h"
#include "verifier/report/json_writer.h"

#define CLI_NAMES_KEPT 64

struct cli_printer {
	bool escapes;
	struct {
		uint16_t type;
		char text[sizeof("type= msg=") + QL_TYPE_NAME_SIZE];
	} prefixes[CLI_NAMES_KEPT];
	struct ql_json json;
};

void cli_printer_start(struct cli_printer *printer);

/* Each returns false if the output is lost. The first is a ql_authentic_fn. */
bool cli_print_authentic(void *printer, const struct ql_authentic *authentic);
bool cli_print_line(struct cli_printer *printer, const struct ql_judged *judged);
/* Takes over the object, and gives it a line. */
bool cli_print_json(struct cli_printer *printer, json_t *object);

json_t *cli_judged_json(struct cli_printer *printer, const struct ql_judged *judged);
json_t *cli_authentic_json(struct cli_printer *printer, const struct ql_authentic *authentic);

#endif
