/* SPDX-License-Identifier: MIT */
/* Where a record came from, and the places and times that findings give. */
#ifndef QL_VERIFIER_RESULT_PLACE_H
#define QL_VERIFIER_RESULT_PLACE_H

#include "common/core/backend.h"
#include "verifier/result/result.h"

enum ql_form {
	QL_FORM_PLAIN,
	QL_FORM_GARBLED, /* it does not parse, and never verifies */
	QL_FORM_UNKNOWN_TYPE, /* its type's number is not known, so it cannot be checked */
};

struct ql_origin {
	uint64_t line;
	uint32_t input;
	uint8_t form; /* enum ql_form */
	bool torn; /* it ends its input, unterminated: a record only if it verifies */
	bool has_nul;
};

struct ql_stamp {
	ql_time time;
	uint64_t serial;
};

/* A number of lines or records, and where they lie. All zero is none. */
struct ql_extent {
	uint64_t count;
	struct ql_place place;
};

#define QL_NOWHERE ((struct ql_place){ .input = QL_NONE, .start_input = QL_NONE })

/* Reads the "audit(seconds.millis:serial" that text starts with, as leniently as ausearch. */
bool ql_stamp_parse(const uint8_t *text, size_t length, struct ql_stamp *stamp);
/* Both are 0 if the record has no stamp. */
ql_time ql_record_time(const struct ql_record *record);
uint32_t ql_record_serial(const struct ql_record *record);

/* A file, and no line in it. */
struct ql_place ql_place_of_input(size_t input);
struct ql_place ql_place_at(const struct ql_origin *origin, ql_time time);
/* Makes place reach to the end of later. */
void ql_place_extend(struct ql_place *place, const struct ql_place *later);

void ql_extent_add(struct ql_extent *extent, const struct ql_origin *origin, ql_time time);
void ql_extent_join(struct ql_extent *extent, const struct ql_extent *later);

#endif
