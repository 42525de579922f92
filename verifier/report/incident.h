/* SPDX-License-Identifier: MIT */
/*
 * The sentences from which an investigation starts. Each says whether it is proven or inferred,
 * and an inference says if it rests on lines that anyone could have written.
 */
#ifndef QL_VERIFIER_REPORT_INCIDENT_H
#define QL_VERIFIER_REPORT_INCIDENT_H

#include "verifier/report/phrase.h"
#include "verifier/result/hole.h"
#include "verifier/result/lapse.h"

/* story.c: the few lines that open a report. */
void ql_describe_story(const struct ql_result *result,
		       void (*line)(void *context, const char *text), void *context);
/* Up to when no counted finding touches the host's records. 0 if that cannot be said. */
ql_time ql_whole_through(const struct ql_result *result, size_t host);

/* hole.c */

/* An empty label goes on with the field before. */
typedef void ql_field_fn(void *context, const char *label, const char *text);

/* In full at the hole's first finding that counts, in the order in which reports list them. */
void ql_describe_hole_of(const struct ql_result *result, const struct ql_finding *finding,
			 ql_field_fn *field, void *context);
/* "At least 3 signed records are gone". Appends nothing if the toll is none. */
const char *ql_describe_toll(struct ql_phrase *phrase, const struct ql_toll *toll);
/* ", between A and B", as far as they are known. */
const char *ql_describe_between(struct ql_phrase *phrase, ql_time first, ql_time last);
/* "auid=1000 ses=3" */
const char *ql_describe_ids(struct ql_phrase *phrase, uint32_t auid, uint32_t ses);
/* As a line of the log. */
const char *ql_describe_event(struct ql_phrase *phrase, const struct ql_event *event);

/* lapse.c */

/* Whether the host was unprotected for longer than a reload takes. */
bool ql_lapse_is_blind(const struct ql_lapse *lapse);
const char *ql_describe_lapse(struct ql_phrase *phrase, const struct ql_lapse *lapse);
/* The host's gaps between boots, and its lapses. */
void ql_describe_watch(const struct ql_host_result *host, ql_field_fn *field, void *context);

#endif
