/* SPDX-License-Identifier: MIT */
/*
 * Joins the gate to the findings. A receipt moves past a break before anyone has accepted it, so
 * that the next day's records are still checked. That is safe only because of the rule kept here:
 * nothing that shut the gate is passed, or enters the receipt's list, unless a lasting finding
 * stands for it that no earlier acceptance covers. Accepting that finding accepts its breaks.
 */
#ifndef QL_VERIFIER_FLEET_AUDIT_BREAKS_H
#define QL_VERIFIER_FLEET_AUDIT_BREAKS_H

#include "verifier/fleet/audit/run.h"
#include "verifier/judge/evidence.h"

/* What the gate said of that log of a verification which has concluded. Free its breaks. */
struct ql_gate_word ql_gate_word_of(const struct ql_evidence *evidence, size_t log);

/*
 * Gives each break that is not among the listed ones to a finding of the job's reading, and makes
 * one if the diagnosis had none. log is NULL for the audit log. Returns whether that made news
 * which the diagnosis had not.
 */
bool ql_breaks_assign(struct ql_job *job, const char *log, const char *listed,
		      const struct ql_gate_word *word);

/* Whether the gate was shut, and has breaks that the list lacks. */
bool ql_breaks_add_to(const struct ql_gate_word *word, const char *listed);
/* Moves the gate's list into the place of the old one. */
void ql_breaks_take(char **listed, struct ql_gate_word *word);

#endif
