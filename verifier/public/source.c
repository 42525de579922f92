// SPDX-License-Identifier: MIT
#include "verifier/public/source.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/array.h"
#include "verifier/public/batches.h"
#include "verifier/public/words.h"
#include "verifier/result/ledger.h"

#define FORGERY_WORK 8192 /* in AES blocks, the keyring's unit */

struct run {
	const struct ql_public_options *options;
	struct ql_session *session;
	struct ql_result *result;
	struct ql_pub pub;
	struct ql_checker *checker;
	struct ql_enrolment *enrolment;
	struct ql_dialect dialect;
	struct ql_gatherer gatherer;
	struct ql_desk desk;
	struct ql_public_files files;
	struct ql_batches batches;
	struct ql_public_seal attested; /* between the dialect's calls */
	struct ql_trail trail;
	struct ql_trail newest_trail; /* to the newest seal, once key entries have led elsewhere */
	bool trail_is_newest;

	struct ql_public_seal pruned; /* the last seal that was left out, unchecked */
	bool has_pruned;

	/* Since the last genuine seal. */
	struct ql_extent forged, malformed;
	const char *flaw;

	/* In all the signature files. */
	bool has_own_entry, has_other_log, has_reported_end_of_keys, has_reported_version;
	uint8_t other_log[QL_ID_BYTES];
	bool is_abandoned;
};

static void report_end_of_keys(struct run *run, const struct ql_link *link)
{
	struct ql_error error;

	if (run->has_reported_end_of_keys)
		return;
	run->has_reported_end_of_keys = true;
	ql_error_set(&error,
		     "get the NAME.pub of the last refill. If this is that, the seal is forged",
		     "a seal names block %" PRIu64 ", but %s has no keys for it",
		     link->stream + link->segment, run->options->pub_path);
	ql_ledger_error(run->result, QL_PROBLEM_UNREADABLE, &error);
}

static enum ql_judgement judge(struct run *run, enum ql_entry_kind kind,
			       struct ql_public_seal *entry)
{
	enum ql_judgement judgement = ql_check_entry(run->checker, kind, entry);

	if (judgement == QL_CANNOT_JUDGE)
		ql_ledger_stop(run->result, QL_PROBLEM_UNREADABLE, &run->checker->error);
	if (judgement == QL_BEYOND_KEYS)
		report_end_of_keys(run, &entry->link);
	return judgement;
}

static struct ql_stream *stream_of(struct run *run, const struct ql_link *link)
{
	const struct ql_stream wanted = { .enrolment = run->enrolment, .number = link->stream };
	struct ql_stream *stream = ql_keyring_look_up(&run->session->keyring, &wanted);

	return stream ? stream : ql_keyring_adopt(&run->session->keyring, &wanted);
}

static bool take_key_entry(void *context, const char *text, size_t size, size_t marker)
{
	struct ql_scanner scanner = { text + marker, text + size };
	struct run *run = context;

	if (ql_scan_entry(&scanner, &run->attested) != QL_ENTRY_KEY)
		return false;
	(void)judge(run, QL_ENTRY_KEY, &run->attested);
	return true;
}

static bool parse_attested(void *context, const char *text, size_t size, size_t marker,
			   struct ql_claim *claim, ql_time *time)
{
	struct ql_scanner scanner = { text + marker, text + size };
	struct run *run = context;

	if (ql_scan_entry(&scanner, &run->attested) != QL_ENTRY_SEAL)
		return false;
	ql_claim_of(&run->attested, text + marker, (size_t)(scanner.at - text) - marker, claim);
	*time = run->attested.time;
	return true;
}

/* A receipt is for one log: another's seal could not be passed on without its key entries. */
static bool expects_any(void *context, const struct ql_claim *claim)
{
	(void)context;
	(void)claim;
	return true;
}

static struct ql_stream *authenticate_attested(void *context, const struct ql_claim *claim)
{
	struct run *run = context;

	(void)claim;
	if (judge(run, QL_ENTRY_SEAL, &run->attested) != QL_GENUINE)
		return NULL;
	return stream_of(run, &run->attested.link);
}

/* BAFi numbers a stream by the segments that were spent before it, also by a signer that crashed. */
static struct ql_range next_bafi_streams(uint64_t stream, uint64_t segment, bool closes)
{
	return (struct ql_range){ stream + segment + 1,
				  closes ? stream + segment + 2 : UINT64_MAX };
}

static const struct ql_dialect dialect = {
	.after_close = QL_CAUSE_RECORDS_AFTER_CLOSE,
	.marker = QL_ENTRY_MARKER,
	.receipt_prefix = "",
	.takes_aside = take_key_entry,
	.parse = parse_attested,
	.expects = expects_any,
	.authenticate = authenticate_attested,
};

static void report_forged(struct run *run, struct ql_extent *lines, enum ql_cause cause)
{
	if (lines->count)
		ql_session_report(
			run->session,
			(struct ql_finding){
				.kind = QL_FORGED_SEAL,
				.cause = cause,
				.place = lines->place,
				.found = lines->count,
				.text = lines == &run->forged ? strdup(run->flaw) : NULL,
			},
			&(struct ql_break){ .kinds = QL_BREAK_FORGED, .count = lines->count });
	lines->count = 0;
}

/* A crash tears a line only at the end of a stream. */
static void report_lines(struct run *run, bool are_within_stream)
{
	report_forged(run, &run->forged, QL_CAUSE_BAD_MAC);
	if (are_within_stream)
		report_forged(run, &run->malformed, QL_CAUSE_MALFORMED_SEAL);
	ql_session_uncovered(run->session, QL_NONE, QL_UNCOVERED_MALFORMED_SEAL, &run->malformed);
	run->malformed.count = 0;
}

static void copy_trail(struct ql_trail *to, const struct ql_trail *from)
{
	memcpy(to->links, from->links, from->count * sizeof(*from->links));
	to->count = from->count;
}

static void extend_trail(struct run *run, const struct ql_public_seal *entry, bool is_seal)
{
	if (!is_seal && run->trail_is_newest)
		copy_trail(&run->newest_trail, &run->trail);
	run->trail_is_newest = is_seal;
	if (entry->vouches)
		ql_trail_extend(&run->trail, &entry->link);
}

static void hand_out(struct run *run, const struct ql_public_seal *seal,
		     const struct ql_place *place)
{
	const struct ql_public_batch batch = {
		.identity = &run->pub.identity,
		.seal = seal,
		.trail = &run->trail,
		.text = run->desk.buffer,
		.path = place ? run->result->inputs[place->input].path : NULL,
		.line = place ? place->first_line : 0,
	};

	run->is_abandoned = !run->options->takes(run->options->context, &batch);
}

/* A log that is replaced under --follow looks pruned, but the signer loses its place just there. */
static void report_loss_at_start(struct run *run, const struct ql_heard *heard)
{
	const struct ql_sighting seal = { .stream = heard->stream,
					  .segment = heard->seal.link.segment,
					  .place = ql_place_at(&heard->origin, heard->seal.time) };
	struct ql_finding finding = ql_finding_at(QL_LOST, QL_CAUSE_DROPPED, &seal);

	finding.expected = run->pruned.lost;
	finding.found = heard->seal.lost;
	if (run->has_pruned && run->pruned.link.stream == heard->seal.link.stream &&
	    finding.found > finding.expected)
		ql_session_report(
			run->session, finding,
			&(struct ql_break){ .kinds = QL_BREAK_CUT, .count = finding.found });
}

static void take_seal(struct run *run, struct ql_heard *heard)
{
	const struct ql_heard *newest = &run->batches.newest;
	struct ql_place place;

	heard->stream = stream_of(run, &heard->seal.link);
	if (!heard->stream)
		return;
	report_lines(run, heard->stream == newest->stream);
	if (!newest->stream)
		report_loss_at_start(run, heard);
	if (!newest->stream || ql_is_later(&heard->seal.link, &newest->seal.link))
		extend_trail(run, &heard->seal, true);
	if (ql_batches_add(&run->batches, heard, &place) && run->options->takes)
		hand_out(run, &heard->seal, &place);
	else if (!heard->seal.records && run->options->takes && run->options->takes_empty_batches)
		hand_out(run, &heard->seal, NULL);
}

static void take_entry(struct run *run, enum ql_entry_kind kind, struct ql_heard *heard)
{
	const struct ql_link *link = &heard->seal.link;
	enum ql_judgement judgement;

	if (memcmp(link->log, run->pub.identity.log, sizeof(link->log)) == 0) {
		run->has_own_entry = true;
	} else {
		run->has_other_log = true;
		memcpy(run->other_log, link->log, sizeof(link->log));
	}
	if (kind == QL_ENTRY_SEAL && !run->batches.newest.stream &&
	    heard->seal.file < run->files.first_kept) {
		run->pruned = heard->seal;
		run->has_pruned = true;
		return;
	}
	judgement = judge(run, kind, &heard->seal);
	if (judgement == QL_FORGED) {
		run->flaw = run->forged.count ? run->flaw : run->checker->flaw;
		ql_extent_add(&run->forged, &heard->origin, 0);
	} else if (judgement == QL_GENUINE &&
		   (kind == QL_ENTRY_KEY || ql_batches_precede_cut(&run->batches, &heard->seal))) {
		extend_trail(run, &heard->seal, false);
	} else if (judgement == QL_GENUINE) {
		take_seal(run, heard);
	}
}

static bool take_line(void *context, const char *line, size_t length,
		      const struct ql_origin *origin)
{
	struct ql_heard heard = { .origin = *origin };
	enum ql_entry_kind kind = ql_entry_parse(line, length, &heard.seal);
	struct run *run = context;

	if (kind == QL_ENTRY_MALFORMED) {
		ql_extent_add(&run->malformed, origin, 0);
	} else if (kind != QL_ENTRY_UNKNOWN_VERSION) {
		take_entry(run, kind, &heard);
	} else if (!run->has_reported_version) {
		run->has_reported_version = true;
		ql_ledger_problem(run->result,
				  &(struct ql_problem){ .kind = QL_PROBLEM_UNKNOWN_VERSION,
							.place = ql_place_at(origin, 0) });
	}
	return !run->result->stopped_early && !run->is_abandoned;
}

static void explain_lack_of_seals(struct run *run)
{
	char theirs[QL_ID_TEXT_SIZE], ours[QL_ID_TEXT_SIZE];
	struct ql_problem problem = { .kind = QL_PROBLEM_NO_GENUINE_SEAL,
				      .count = run->forged.count,
				      .place = QL_NOWHERE };

	if (run->has_other_log && !run->has_own_entry) {
		problem.kind = QL_PROBLEM_WRONG_KEY;
		problem.theirs = ql_id_text(theirs, run->other_log);
		problem.ours = ql_id_text(ours, run->pub.identity.log);
	}
	if (run->forged.count)
		ql_ledger_problem(run->result, &problem);
}

/* A receipt's seal can be checked only behind its key entries. */
static void prepare_receipt(struct run *run)
{
	const struct ql_trail *trail = run->trail_is_newest ? &run->trail : &run->newest_trail;
	char **seal = &run->result->hosts[0].last_seal, *text;

	if (!*seal || !run->session->options->wants_receipt)
		return;
	text = calloc(1, QL_TRAIL_TEXT_MAX);
	if (!text) {
		ql_ledger_no_memory(run->result);
		return;
	}
	ql_put_string(ql_put_trail(text, trail, &run->batches.newest.seal, 0), *seal);
	free(*seal);
	*seal = text;
}

static void check_log(struct run *run)
{
	run->gatherer = ql_session_gatherer(run->session);
	run->batches.desk = &run->desk;
	run->batches.files = &run->files;
	ql_batches_start(&run->batches);
	ql_public_files_each_entry(&run->files, &run->desk, true, take_line, run);
	if (run->is_abandoned)
		return;
	if (!run->result->stopped_early)
		ql_batches_finish(&run->batches);
	ql_public_files_check_names(&run->files, run->session);
	/* A seal that cannot be judged may stand for any number of records. */
	if (run->has_reported_version || run->has_reported_end_of_keys)
		ql_gate_files(&run->session->gate, 1);
	if (run->batches.newest.stream)
		report_lines(run, false);
	else
		explain_lack_of_seals(run);
	ql_session_conclude(run->session);
	prepare_receipt(run);
}

static bool load_key(struct run *run)
{
	const struct ql_public_options *options = run->options;
	size_t input = ql_ledger_input(run->result, options->pub_path, QL_ROLE_KEY);
	struct ql_error error;
	struct ql_hash hash;

	if (input == QL_NONE)
		return false;
	if (!ql_pub_load(&run->pub, options->pub_path, &error) ||
	    (options->accepts && !options->accepts(options->context, &run->pub.identity, &error))) {
		ql_ledger_stop(run->result, QL_PROBLEM_UNREADABLE, &error);
		return false;
	}
	run->result->inputs[input].bytes = run->pub.size;
	if (run->session->options->hash_inputs) {
		ql_hash_plain(run->pub.bytes, run->pub.size, &hash);
		memcpy(run->result->inputs[input].sha256, &hash, sizeof(hash));
		run->result->inputs[input].has_sha256 = true;
	}
	return true;
}

static bool set_up(struct run *run)
{
	const struct ql_identity *identity = &run->pub.identity;
	struct ql_host host = { 0 };

	memcpy(host.name, identity->name, sizeof(host.name));
	memcpy(host.id, identity->log, sizeof(host.id));
	run->enrolment = ql_session_expect_log(run->session, &host, NULL, NULL);
	run->checker = ql_checker_create(&run->pub);
	run->desk = (struct ql_desk){ .session = run->session,
				      .log = identity->log,
				      .checker = run->checker,
				      .gatherer = &run->gatherer };
	if (!run->checker)
		ql_ledger_no_memory(run->result);
	run->dialect = dialect;
	if (identity->scheme == QL_BAFI)
		run->dialect.next_streams = next_bafi_streams;
	return !run->result->stopped_early;
}

void ql_public_logs_verify(struct ql_session *session)
{
	struct run *run = calloc(1, sizeof(*run));

	session->result->vocabulary = &ql_public_words;
	if (!run) {
		ql_ledger_no_memory(session->result);
		return;
	}
	run->options = session->options->source_options;
	run->session = session;
	run->result = session->result;
	if (load_key(run) && set_up(run) && ql_session_load_evidence(session, &run->dialect, run) &&
	    ql_public_files_open(&run->files, &run->desk, session->options->log_paths[0]))
		check_log(run);
	ql_batches_free(&run->batches);
	ql_public_files_close(&run->files);
	ql_checker_destroy(run->checker);
	ql_gatherer_free(&run->gatherer);
	ql_pub_free(&run->pub);
	free(run->desk.buffer);
	/* The receipt is composed later, and needs no more than this of the dialect. */
	session->evidence.dialect = &dialect;
	free(run);
}
