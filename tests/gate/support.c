// SPDX-License-Identifier: MIT
#include "tests/gate/support.h"

#include <stdlib.h>

/* In the build that mutate.py makes, the number of the condition that is taken out. */
int ql_mutant = -1;

struct ql_point point_of(const struct seal *seal)
{
	return (struct ql_point){ seal->enrolment, seal->stream, seal->segment };
}

struct ql_checked checked_of(const struct seal *seal)
{
	return (struct ql_checked){
		.at = point_of(seal),
		.root = 1U + seal->root + 4U * seal->stream + 64U * seal->enrolment,
		.next_stream = seal->stream + 1U,
		.records = RECORDS,
		.faults = seal->faults,
		.dropped = seal->dropped,
		.is_first_enrolment = !seal->enrolment,
		.opens = !seal->segment,
		.closes = seal->closes,
		.answers = seal->answers,
		.is_sound = !seal->is_unsound,
		.size = seal->is_unsound ? 0 : RECORDS,
	};
}

bool is_same_seal(const struct seal *a, const struct seal *b)
{
	return a->enrolment == b->enrolment && a->stream == b->stream && a->segment == b->segment &&
	       a->root == b->root && a->closes == b->closes;
}

bool holds(const struct log *log, const struct seal *seal)
{
	for (size_t i = 0; i < log->count; i++)
		if (is_same_seal(&log->seals[i], seal))
			return true;
	return false;
}

void start_audit(struct ql_gate *gate, const struct log *log, const struct audit *audit)
{
	const struct receipt *receipt = audit->receipt;
	uint64_t size = 0;

	*gate = (struct ql_gate){ .rules = { AFTER_CLOSE, !audit->has_seals_apart },
				  .policy = audit->policy };
	if (!ql_gate_expect(gate, 1))
		return;
	if (receipt) {
		const struct ql_checked seal = checked_of(&receipt->seal);

		ql_gate_receipt(gate, &seal);
		for (size_t i = 0; i < receipt->count; i++)
			ql_gate_list(gate, 0, &receipt->breaks[i]);
		if (receipt->has_unlisted)
			ql_gate_unlisted(gate, 0, receipt->unlisted);
	}
	ql_gate_files(gate, 1);
	for (const struct seal *seal = log->seals; seal < log->seals + log->count; seal++) {
		const struct ql_unproven before = { seal->unproven,
						    seal->unproven,
						    { seal->text } };
		const struct ql_checked checked = checked_of(seal);

		ql_gate_segment(gate, &checked, &before);
		size += checked.size + before.size;
	}
	ql_gate_file(gate, size, 0);
}

static void attest(struct ql_gate *gate, const struct log *log, const struct seal *seal,
		   enum ql_attester by)
{
	const struct ql_checked checked = checked_of(seal);

	ql_gate_attest(gate, &checked, by, holds(log, seal));
}

void end_audit(struct ql_gate *gate, const struct log *log, const struct audit *audit)
{
	if (gate->log_count && audit->receipt)
		attest(gate, log, &audit->receipt->seal, QL_BY_RECEIPT);
	if (gate->log_count && audit->witness)
		attest(gate, log, audit->witness, QL_BY_WITNESS);
	ql_gate_conclude(gate);
}

bool opens(const struct log *log, const struct audit *audit)
{
	struct ql_gate gate;
	bool is_open;

	start_audit(&gate, log, audit);
	end_audit(&gate, log, audit);
	is_open = ql_gate_opens(&gate);
	ql_gate_free(&gate);
	return is_open;
}

static void list(void *context, const struct ql_break *each)
{
	struct receipt *receipt = context;

	assert_true(receipt->count < QL_COUNT(receipt->breaks));
	receipt->breaks[receipt->count++] = *each;
}

struct receipt receipt_from(const struct ql_gate *gate, const struct log *log)
{
	struct receipt receipt = { .seal = log->seals[0] };

	for (size_t i = 1; i < log->count; i++)
		if (ql_point_compare(point_of(&log->seals[i]), point_of(&receipt.seal)) > 0)
			receipt.seal = log->seals[i];
	receipt.has_unlisted = ql_gate_each_break(gate, 0, list, &receipt, &receipt.unlisted);
	return receipt;
}

struct receipt accept_all(const struct log *log, const struct audit *audit)
{
	struct receipt receipt;
	struct ql_gate gate;

	start_audit(&gate, log, audit);
	end_audit(&gate, log, audit);
	receipt = receipt_from(&gate, log);
	ql_gate_free(&gate);
	return receipt;
}

struct receipt bare_receipt(const struct seal *seal)
{
	return (struct receipt){ .seal = *seal, .has_unlisted = true, .unlisted = point_of(seal) };
}

int main(void)
{
	const char *mutant = getenv("QL_MUTANT");

	if (mutant)
		ql_mutant = (int)strtol(mutant, NULL, 10);
	return run_rule_tests() || run_model_tests();
}
