/* SPDX-License-Identifier: MIT */
/*
 * The words for a finding: its name, what it says, what could have caused it on an honest host,
 * and what to do next. Each kind of log has a vocabulary, which holds its own causes and whatever
 * it says otherwise than its base. So no report needs to know what kind of log it speaks of.
 *
 * In a sentence, $t stands for the finding's text, $o for its other seal and $n for its node.
 */
#ifndef QL_VERIFIER_RESULT_WORDS_H
#define QL_VERIFIER_RESULT_WORDS_H

#include "verifier/result/result.h"

#define QL_EXPLANATIONS_MAX 8

#define QL_COMPARE_COPIES "Preserve the files, and compare these lines with a copy kept elsewhere."

struct ql_explanation {
	const char *id; /* as the JSON report gives it */
	const char *text;
};

/* What a finding's expected and found count. */
struct ql_measure {
	const char *unit; /* NULL if they count nothing */
	bool has_expected;
};

/* All zero beyond count, so two can be compared as bytes. */
struct ql_advice {
	const struct ql_explanation *explanations[QL_EXPLANATIONS_MAX];
	size_t count;
	const char *next_step;
};

struct ql_cause_words {
	const char *name; /* part of the JSON report, so it may never change */
	const char *sentence;
	struct ql_measure measure;
	const struct ql_explanation *explanations[QL_EXPLANATIONS_MAX]; /* the likelier first */
	const char *next_step;
};

/* Whatever is NULL here is looked up in base, and at last among the words that all logs share. */
struct ql_vocabulary {
	const struct ql_vocabulary *base;
	bool has_stamped_records; /* each has its own time and serial, so holes can be described */
	const char *subject; /* heads each entry of the result's hosts */
	const char *intact; /* what these two verdicts mean */
	const char *tampered;
	struct ql_cause_words causes[QL_CAUSE_COUNT];
	struct ql_cause_words excused; /* the advice on damage that a counted fault excuses */
	const char *problem_steps[QL_PROBLEM_KIND_COUNT];
	/* Fits the advice to what else the finding shows. */
	void (*fit_advice)(struct ql_advice *advice, const struct ql_result *result,
			   const struct ql_finding *finding);
};

/* For the tables of other vocabularies. */
extern const struct ql_explanation ql_if_rotation_raced;
extern const struct ql_explanation ql_if_file_left_out;
extern const struct ql_explanation ql_if_rewritten_in_transit;
extern const struct ql_explanation ql_if_overlapping_copies;
extern const struct ql_explanation ql_if_cloned_disk;
extern const struct ql_explanation ql_if_new_enrolment;
extern const struct ql_explanation ql_if_witness_read_late;
extern const struct ql_explanation ql_if_copied_before_answer;
extern const struct ql_explanation ql_if_older_copy;
extern const struct ql_explanation ql_if_overload;
extern const struct ql_explanation ql_if_crash;
extern const struct ql_explanation ql_if_failed_boot;
extern const struct ql_explanation ql_if_no_signer;
extern const struct ql_explanation ql_if_rotated_away;
extern const struct ql_explanation ql_if_renamed;
extern const struct ql_explanation ql_if_no_proof_given;
extern const struct ql_explanation ql_if_other_hosts;

/* Here and below, vocabulary may be NULL. */
struct ql_cause_words ql_cause_words(const struct ql_vocabulary *vocabulary, enum ql_cause cause);
bool ql_has_stamped_records(const struct ql_vocabulary *vocabulary);
const char *ql_subject_word(const struct ql_vocabulary *vocabulary);
/* NULL if the vocabulary has nothing of its own to say. */
const char *ql_verdict_meaning(const struct ql_vocabulary *vocabulary, enum ql_verdict verdict);

struct ql_advice ql_advise(const struct ql_result *result, const struct ql_finding *finding);
/* May be NULL. */
const char *ql_problem_next_step(const struct ql_result *result, const struct ql_problem *problem);

/* Each explanation stands once. */
void ql_advice_prepend(struct ql_advice *advice, const struct ql_explanation *explanation);
void ql_advice_remove(struct ql_advice *advice, const struct ql_explanation *explanation);

#endif
