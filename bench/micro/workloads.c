// SPDX-License-Identifier: MIT
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/micro/micro.h"

#define SYSCALL_TYPE 1300
#define EVENT_RECORDS 4

struct line {
	char *text;
	bool ends_event;
};

static struct line sample[RECORDS];
static size_t sample_count;

static void read_sample(const char *path)
{
	FILE *file = fopen(path, "r");
	char line[16384];

	if (!file)
		err(1, "%s", path);
	while (sample_count < RECORDS && fgets(line, sizeof(line), file)) {
		const char *text = strstr(line, "audit(");

		if (!text)
			continue;
		sample[sample_count] =
			(struct line){ strndup(text, strcspn(text, "\x1d\n")), true };
		if (sample_count &&
		    !strncmp(text, sample[sample_count - 1].text, strcspn(text, " ")))
			sample[sample_count - 1].ends_event = false;
		sample_count++;
	}
	fclose(file);
}

/* Lays the lines out again and again, one behind the other as in a log. */
static void fill(struct workload *workload, const char *name, const struct line *lines,
		 size_t count)
{
	size_t size = 0;
	uint8_t *at;

	for (size_t i = 0; i < RECORDS; i++)
		size += strlen(lines[i % count].text) + TRAILER_ROOM;
	at = malloc(size);
	if (!at)
		err(1, "malloc");
	snprintf(workload->name, sizeof(workload->name), "%s", name);
	for (size_t i = 0; i < RECORDS; i++) {
		size_t length = strlen(lines[i % count].text);

		memcpy(at, lines[i % count].text, length);
		workload->records[i] = (struct ql_record){ at, (uint32_t)length, SYSCALL_TYPE };
		workload->ends_event[i] = lines[i % count].ends_event;
		at += length + TRAILER_ROOM;
	}
}

static void fill_with_size(struct workload *workload, size_t size)
{
	char text[512] = "", name[16];

	for (size_t i = 0; i < size; i++)
		text[i] = (char)('!' + i * 7 % 90);
	snprintf(name, sizeof(name), "%zu B", size);
	fill(workload, name, &(struct line){ text, true }, 1);
}

static const struct line *first_open_event(void)
{
	for (size_t i = 0; i + EVENT_RECORDS <= sample_count; i++) {
		const struct line *event = &sample[i];

		if (strstr(event[0].text, " syscall=257 ") && !event[0].ends_event &&
		    !event[1].ends_event && !event[2].ends_event && event[3].ends_event)
			return event;
	}
	errx(1, "the sample has no openat event of four records");
}

size_t make_workloads(const char *sample_path, struct workload **workloads)
{
	static const size_t sizes[] = { 64, 128, 256, 320, 384 };
	static struct workload all[QL_COUNT(sizes) + 2];

	read_sample(sample_path);
	for (size_t i = 0; i < QL_COUNT(sizes); i++)
		fill_with_size(&all[i], sizes[i]);
	fill(&all[QL_COUNT(sizes) + 1], "event", first_open_event(), EVENT_RECORDS);
	fill(&all[QL_COUNT(sizes)], "real mix", sample, sample_count);
	*workloads = all;
	return QL_COUNT(all);
}
