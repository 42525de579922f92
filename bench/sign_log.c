// SPDX-License-Identifier: MIT
/*
 * Makes a signed log of any size with the kernel's own signer: a sample's records, again and
 * again under fresh stamps, in segments of the default size. It is for measuring, and signs with
 * the auditor's private key, so it erases nothing. With --days, it makes one host of a fleet.
 * With --boot and --answer, it stands in for the kernel of a host whose files are in a folder.
 */
#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "common/base/array.h"
#include "common/base/cpu.h"
#include "common/base/deadline.h"
#include "common/core/record.h"
#include "common/core/signer.h"
#include "common/core/text.h"
#include "common/format/hosts_line.h"
#include "common/format/key_file.h"
#include "common/format/record_type.h"
#include "common/format/roots.h"

#define USAGE                                                                              \
	"usage: sign-log KEY HOSTS-OUT SAMPLE BYTES TAGS FIRST-SEGMENT >LOG\n"             \
	"BYTES counts the records without trailers or seals. TAGS is 0 to 1024.\n"         \
	"The last seal answers the nonce " NONCE ".\n"                                     \
	"   or: sign-log --days KEY NAME SAMPLE BYTES... >SEALS\n"                         \
	"Writes NAME.hosts, and NAME.1, NAME.2, ...: a log with node=NAME for each day.\n" \
	"   or: sign-log --boot KEY NAME SAMPLE BYTES\n"                                   \
	"   or: sign-log --answer COMMAND...\n"                                            \
	"In $QUICKLOG_ROOT: starts a log; seals it with the nonce on standard input, and runs COMMAND."
#define NONCE "0123456789abcdef"
#define SEGMENT_RECORDS 1024
#define SAMPLE_MAX 65536
#define EVENTS_A_MILLISECOND 4
#define FIRST_MILLISECOND 1798000000000
#define DAY_MS 86400000
#define TICKS_A_DAY 8

struct sample_line {
	char *prefix; /* "type=NAME msg=" */
	char *stamp;
	char *body;
	char *enrichment; /* with its mark, or empty */
	uint16_t type;
};

static struct sample_line sample[SAMPLE_MAX];
static size_t sample_count;
static const struct ql_backend *backend;
static struct ql_signer signer;
static uint64_t serial;
static uint64_t epoch = FIRST_MILLISECOND;
static FILE *log_file, *witness;
static char node[QL_NAME_MAX + sizeof("node= ")];

static char *copy(const char *start, const char *end)
{
	char *text = strndup(start, (size_t)(end - start));

	if (!text)
		err(1, "strndup");
	return text;
}

/* Leaves out what the kernel does not sign as a record. */
static void add_to_sample(const char *line)
{
	const char *stamp = strstr(line, " msg=audit(");
	const char *body = stamp ? strstr(stamp, "): ") : NULL;
	const char *enrichment = line + strcspn(line, "\035\n");
	int type;

	if (strncmp(line, "type=", 5) != 0 || !body || body + 3 > enrichment ||
	    enrichment - stamp > QL_RECORD_MAX - QL_STAMP_MAX)
		return;
	type = ql_record_type_parse(line + 5, (size_t)(stamp - line - 5));
	if (type < 0 || type == QL_SEAL_TYPE || !ql_type_is_signed((unsigned int)type))
		return;
	sample[sample_count++] = (struct sample_line){
		.prefix = copy(line, stamp + strlen(" msg=")),
		.stamp = copy(stamp, body),
		.body = copy(body + strlen("): "), enrichment),
		.enrichment = copy(enrichment, strchrnul(enrichment, '\n')),
		.type = (uint16_t)type,
	};
}

static void read_sample(const char *path)
{
	FILE *file = fopen(path, "r");
	char *line = NULL;
	size_t size = 0;

	if (!file)
		err(1, "%s", path);
	while (sample_count < SAMPLE_MAX && getline(&line, &size, file) > 0)
		add_to_sample(line);
	if (!sample_count)
		errx(1, "%s holds no record", path);
	free(line);
	fclose(file);
}

static void write_hosts_file(const char *path, const struct ql_host *host)
{
	FILE *file = fopen(path, "w");
	char line[QL_HOSTS_LINE_SIZE];

	if (!file || fprintf(file, "%s\n", ql_hosts_line_format(line, host)) < 0 || fclose(file))
		err(1, "%s", path);
}

static void open_stream(const char *key_path, const char *hosts_path, const char *name,
			uint32_t tags, uint64_t segment)
{
	struct ql_key_pair auditor, enrolment, ephemeral;
	struct ql_label label = { 0 };
	struct ql_block host_root, leaf, root;
	struct ql_error error;
	struct ql_host host;

	if (!ql_private_key_load(key_path, NULL, NULL, &auditor, &error) ||
	    !ql_key_generate(&enrolment, &error) || !ql_key_generate(&ephemeral, &error))
		errx(1, "%s", error.cause);
	snprintf(label.name, sizeof(label.name), "%s", name);
	ql_host_init(&host, label.name, &enrolment.public, &auditor.public);
	write_hosts_file(hosts_path, &host);
	memcpy(label.id, host.id, sizeof(label.id));
	if (getrandom(&root, sizeof(root), 0) != sizeof(root) ||
	    !ql_host_root_as_host(&enrolment, &auditor.public, label.name, &host_root) ||
	    !ql_leaf(backend, &host_root, 0, &leaf) ||
	    !ql_stream_root_wrap(&ephemeral, &auditor.public, &leaf, &root, &label))
		errx(1, "cannot make a stream");
	ql_signer_start(backend, &signer, &root, tags);
	ql_signer_take_root(&signer, &root);
	ql_signer_open(&signer, &label);
	/* Signing one's way to a far segment would take years. */
	if (!ql_cursor_seek(backend, &root, segment, &signer.secrets.cursor))
		errx(1, "there is no segment %" PRIu64, segment);
	ql_cursor_take(backend, &signer.secrets.cursor, &signer.secrets.chain);
	signer.segment = segment;
}

static size_t format_stamp(char *out, uint64_t event)
{
	uint64_t milliseconds = epoch + event / EVENTS_A_MILLISECOND;

	return (size_t)snprintf(out, QL_STAMP_MAX, "audit(%" PRIu64 ".%03" PRIu64 ":%" PRIu64 "): ",
				milliseconds / 1000, milliseconds % 1000, event);
}

static void write_seal(enum ql_why why, const char *nonce)
{
	char text[QL_SEAL_MAX];
	size_t length =
		ql_signer_seal(backend, &signer, why, nonce, text, format_stamp(text, ++serial));

	fprintf(log_file, "%stype=KERNEL_OTHER msg=%.*s\n", node, (int)length, text);
	if (witness)
		fprintf(witness, "%.*s\n", (int)length, text);
}

/* Returns the bytes that the line would have without QuickLog. */
static size_t write_record(const struct sample_line *line, uint64_t event)
{
	char text[QL_RECORD_MAX + QL_TRAILER_MAX];
	struct ql_record record = { .text = (uint8_t *)text, .type = line->type };
	char *end = stpcpy(text + format_stamp(text, event), line->body);
	int trailer;

	record.length = (uint32_t)ql_record_rewrite(backend, (uint8_t *)text, (size_t)(end - text));
	trailer = ql_signer_sign(backend, &signer, &record, text + record.length);
	if (trailer < 0)
		errx(1, "the stream has run out of segments");
	fprintf(log_file, "%s%s%.*s%s\n", node, line->prefix, (int)record.length + trailer, text,
		line->enrichment);
	return strlen(line->prefix) + record.length + strlen(line->enrichment) + 1;
}

static void write_log(uint64_t bytes, enum ql_why last)
{
	const char *stamp = "";
	uint64_t event = 0;

	if (signer.segment == 0)
		write_seal(QL_WHY_OPEN, "");
	for (uint64_t written = 0, i = 0; written < bytes; i++) {
		const struct sample_line *line = &sample[i % sample_count];

		if (signer.records == SEGMENT_RECORDS)
			write_seal(QL_WHY_FULL, "");
		if (strcmp(line->stamp, stamp) != 0)
			event = ++serial;
		stamp = line->stamp;
		written += write_record(line, event);
	}
	write_seal(last, last == QL_WHY_ASK ? NONCE : "");
}

static uint64_t number(const char *text)
{
	struct ql_scanner scanner = { text, text + strlen(text) };
	uint64_t value;

	if (!ql_scan_number(&scanner, UINT64_MAX, &value) || scanner.at != scanner.end)
		errx(2, USAGE);
	return value;
}

static void write_days(const char *key_path, const char *name, char *const *sizes)
{
	char path[QL_NAME_MAX + 32];

	if (!ql_name_is_valid(name, strlen(name)))
		errx(2, USAGE);
	snprintf(path, sizeof(path), "%s.hosts", name);
	open_stream(key_path, path, name, 0, 0);
	snprintf(node, sizeof(node), "node=%s ", name);
	witness = stdout;
	for (int day = 0; sizes[day]; day++, epoch += DAY_MS) {
		snprintf(path, sizeof(path), "%s.%d", name, day + 1);
		log_file = fopen(path, "w");
		for (int tick = 0; log_file && tick < TICKS_A_DAY; tick++)
			write_log(number(sizes[day]) / TICKS_A_DAY, QL_WHY_TICK);
		if (!log_file || ferror(log_file) || fclose(log_file))
			err(1, "%s", path);
	}
}

static FILE *open_or_exit(const char *path, const char *mode)
{
	FILE *file = fopen(path, mode);

	if (!file)
		err(1, "%s", path);
	return file;
}

static void enter_host(void)
{
	const char *root = getenv("QUICKLOG_ROOT");

	if (!root || chdir(root))
		errx(2, USAGE);
	log_file = open_or_exit("var/log/audit/audit.log", "a");
	epoch = ql_time_of_day();
}

static void leave_host(void)
{
	FILE *memory = open_or_exit("signer", "w");

	if (!fwrite(&signer, sizeof(signer), 1, memory) || fclose(memory) || fclose(log_file))
		err(1, "signer");
}

/* An ordinary file takes the nonce in place of as many bytes, and then gives the seal. */
static void answer(char *const *command)
{
	char request[256] = "", nonce[QL_NONCE_MAX + 1];
	FILE *memory;
	int input[2];

	enter_host();
	memory = open_or_exit("signer", "r");
	if (!fread(&signer, sizeof(signer), 1, memory) || fclose(memory) ||
	    !fgets(request, sizeof(request), stdin) ||
	    sscanf(request, "%*s nonce=%64s", nonce) != 1)
		errx(1, "there is no signer, or no request");
	witness = open_or_exit("sys/kernel/security/quicklog/seal", "w");
	fputs(nonce, witness);
	write_seal(QL_WHY_ASK, nonce);
	leave_host();
	if (!fclose(witness) && !pipe(input) && dprintf(input[1], "%s", request) > 0 &&
	    dup2(input[0], STDIN_FILENO) >= 0)
		execv(command[0], command);
	err(1, "%s", command[0]);
}

int main(int argc, char **argv)
{
	bool has_days = argc > 5 && strcmp(argv[1], "--days") == 0;
	bool boots = argc == 6 && strcmp(argv[1], "--boot") == 0;
	bool answers = argc > 2 && strcmp(argv[1], "--answer") == 0;

	if (argc != 7 && !has_days && !boots && !answers)
		errx(2, USAGE);
	backend = ql_cpu_backend();
	if (!backend)
		errx(1, "no AES back end works here");
	if (answers)
		answer(argv + 2);
	read_sample(argv[has_days || boots ? 4 : 3]);
	log_file = stdout;
	if (has_days) {
		write_days(argv[2], argv[3], argv + 5);
	} else if (boots) {
		enter_host();
		open_stream(argv[2], "hosts", argv[3], 0, 0);
		write_log(number(argv[5]), QL_WHY_TICK);
		leave_host();
	} else {
		open_stream(argv[1], argv[2], "bench",
			    (uint32_t)QL_MIN(number(argv[5]), QL_GROUP_MAX), number(argv[6]));
		write_log(number(argv[4]), QL_WHY_ASK);
	}
	if (fflush(stdout) || ferror(stdout))
		err(1, "standard output");
	return 0;
}
