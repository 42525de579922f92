// SPDX-License-Identifier: MIT
#include "cli/records.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/escape.h"
#include "verifier/judge/keyring.h"
#include "verifier/result/place.h"

void cli_printer_start(struct cli_printer *printer)
{
	static char buffer[65536];

	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	printer->escapes = isatty(STDOUT_FILENO);
}

/* The number is what was signed, so the name comes from it and not from the line. */
static const char *prefix_of(struct cli_printer *printer, uint16_t type)
{
	size_t slot = type % CLI_NAMES_KEPT;
	char *text = printer->prefixes[slot].text, name[QL_TYPE_NAME_SIZE];

	if (!text[0] || printer->prefixes[slot].type != type)
		snprintf(text, sizeof(printer->prefixes[slot].text),
			 "type=%s msg=", ql_record_type_name(name, type));
	printer->prefixes[slot].type = type;
	return text;
}

/* node= is not signed. It stands only if it is the enrolled name, or that up to a dot. */
static const char *node_of(const struct ql_authentic *authentic)
{
	size_t length = strlen(authentic->node);

	if (strncmp(authentic->node, authentic->host, length) == 0 &&
	    authentic->host[length] == '.')
		return authentic->node;
	return authentic->host;
}

/* As the bytes that went in, so that a line in several records comes out whole. */
static bool print_bytes(const struct cli_printer *printer, const struct ql_record *record)
{
	bool ends_line = record->text[record->length - 1] == '\n';

	if (!printer->escapes)
		return fwrite_unlocked(record->text, 1, record->length, stdout) == record->length;
	ql_escape_print(stdout, (const char *)record->text, record->length - ends_line);
	if (ends_line)
		putchar_unlocked('\n');
	return !ferror_unlocked(stdout);
}

bool cli_print_authentic(void *context, const struct ql_authentic *authentic)
{
	const struct ql_record *record = &authentic->record;
	struct cli_printer *printer = context;

	if (authentic->log)
		return print_bytes(printer, record);
	if (authentic->node)
		printf("node=%s ", node_of(authentic));
	fputs_unlocked(prefix_of(printer, record->type), stdout);
	if (printer->escapes)
		ql_escape_print(stdout, (const char *)record->text, record->length);
	else
		fwrite_unlocked(record->text, 1, record->length, stdout);
	putchar_unlocked('\n');
	return !ferror_unlocked(stdout);
}

bool cli_print_line(struct cli_printer *printer, const struct ql_judged *judged)
{
	const struct ql_record *record = &judged->record;

	if (record->type)
		return cli_print_authentic(printer, &(struct ql_authentic){ .host = judged->host,
									    .node = judged->node,
									    .record = *record });
	ql_escape_print(stdout, (const char *)record->text, record->length);
	return putchar('\n') != EOF;
}

bool cli_print_json(struct cli_printer *printer, json_t *object)
{
	char *text = json_dumps(object, JSON_COMPACT | JSON_ENSURE_ASCII);
	bool ok = text && !printer->json.failed && puts(text) >= 0;

	free(text);
	json_decref(object);
	return ok;
}

/* A phrase would be too short for a long line in which every byte is escaped. */
static void set_record_text(struct ql_json *json, json_t *object, const uint8_t *text,
			    size_t length)
{
	char *escaped = malloc(QL_ESCAPED_SIZE(length));

	ql_json_set(json, object, "text",
		    escaped ? json_string(ql_escape(escaped, QL_ESCAPED_SIZE(length),
						    (const char *)text, length)) :
			      NULL);
	free(escaped);
}

static json_t *position_json(struct ql_json *json, const struct ql_judged *judged)
{
	const struct ql_position position = ql_position_of(judged->stream, judged->segment, 0);
	json_t *object = ql_json_position(json, &position);

	if (judged->index)
		ql_json_set_number(json, object, "index", judged->index);
	return object;
}

json_t *cli_judged_json(struct cli_printer *printer, const struct ql_judged *judged)
{
	static const char *const statuses[] = { [QL_STATUS_AUTHENTIC] = "authentic",
						[QL_STATUS_DAMAGED] = "damaged",
						[QL_STATUS_UNCOVERED] = "uncovered" };
	const struct ql_record *record = &judged->record;
	struct ql_json *json = &printer->json;
	char name[QL_TYPE_NAME_SIZE];
	json_t *object = json_object();
	struct ql_stamp stamp;

	ql_json_set_text(json, object, "status", statuses[judged->status]);
	ql_json_set_untrusted(json, object, "host", judged->host);
	ql_json_set_untrusted(json, object, "node", judged->node);
	if (ql_stamp_parse(record->text, record->length, &stamp)) {
		ql_json_set_number(json, object, "serial", stamp.serial);
		ql_json_set_time(json, object, "time", stamp.time);
	}
	if (record->type)
		ql_json_set_text(json, object, "type", ql_record_type_name(name, record->type));
	set_record_text(json, object, record->text, record->length);
	if (judged->stream)
		ql_json_set(json, object, "position", position_json(json, judged));
	ql_json_set_untrusted(json, object, "file", judged->path);
	ql_json_set_number(json, object, "line", judged->line);
	return object;
}

json_t *cli_authentic_json(struct cli_printer *printer, const struct ql_authentic *authentic)
{
	const struct ql_record *record = &authentic->record;
	const bool ends_line = record->length && record->text[record->length - 1] == '\n';
	struct ql_json *json = &printer->json;
	json_t *object = json_object();

	ql_json_set_text(json, object, "status", "authentic");
	ql_json_set_untrusted(json, object, "host", authentic->host);
	ql_json_set_untrusted(json, object, "log", authentic->log);
	set_record_text(json, object, record->text, record->length - ends_line);
	if (!ends_line)
		ql_json_set(json, object, "continues", json_true());
	return object;
}
