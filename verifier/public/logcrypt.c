// SPDX-License-Identifier: MIT
/* Checks each entry under the key that an earlier, genuine one vouched for. */
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "common/format/public/merkle.h"
#include "common/format/public/trail.h"
#include "verifier/public/scheme.h"

/* So many keys that have signed are kept, to tell a repeat from a forgery. */
#define SPENT_KEPT 65536U

struct known_key {
	uint64_t stream;
	uint64_t slot; /* 0 for the stream's own key, else 1 + the segment */
	struct ql_ed25519_key key;
	bool is_spent;
	bool has_signed; /* then these three are of its link */
	struct ql_hash body, message;
	uint8_t signature[QL_SIGNATURE_BYTES];
	TAILQ_ENTRY(known_key) among_spent;
};

struct logcrypt_checker {
	struct ql_checker checker; /* first, so that one pointer is both */
	void *keys;
	TAILQ_HEAD(, known_key) spent; /* oldest first */
	size_t spent_count;
};

static int compare_keys(const void *left, const void *right)
{
	const struct known_key *a = left, *b = right;

	if (a->stream != b->stream)
		return a->stream < b->stream ? -1 : 1;
	return (a->slot > b->slot) - (a->slot < b->slot);
}

static struct known_key *find(struct logcrypt_checker *self, uint64_t stream, uint64_t slot)
{
	const struct known_key wanted = { .stream = stream, .slot = slot };
	struct known_key **found = tfind(&wanted, &self->keys, compare_keys);

	return found ? *found : NULL;
}

static void unspend(struct logcrypt_checker *self, struct known_key *known)
{
	if (known->is_spent)
		TAILQ_REMOVE(&self->spent, known, among_spent);
	self->spent_count -= known->is_spent;
	known->is_spent = false;
}

static bool learn(struct logcrypt_checker *self, uint64_t stream, uint64_t slot, const void *key)
{
	struct known_key *known = find(self, stream, slot);

	if (!known) {
		known = malloc(sizeof(*known));
		if (known)
			*known = (struct known_key){ .stream = stream, .slot = slot };
		if (!known || !tsearch(known, &self->keys, compare_keys)) {
			free(known);
			return false;
		}
	}
	known->has_signed &= !memcmp(&known->key, key, sizeof(known->key));
	memcpy(&known->key, key, sizeof(known->key));
	unspend(self, known);
	return true;
}

static void spend(struct logcrypt_checker *self, struct known_key *known)
{
	unspend(self, known);
	if (self->spent_count == SPENT_KEPT) {
		struct known_key *oldest = TAILQ_FIRST(&self->spent);

		unspend(self, oldest);
		tdelete(oldest, &self->keys, compare_keys);
		free(oldest);
	}
	TAILQ_INSERT_TAIL(&self->spent, known, among_spent);
	self->spent_count++;
	known->is_spent = true;
}

static bool learn_from(struct logcrypt_checker *self, const struct ql_link *link)
{
	if (link->opens_stream)
		return learn(self, link->stream, 1, &link->body) &&
		       learn(self, ql_skip_of(link->stream), 0, &link->skip) &&
		       learn(self, link->stream + 1, 0, &link->next);
	return learn(self, link->stream, 1 + ql_skip_of(link->segment), &link->skip) &&
	       learn(self, link->stream, 1 + link->segment + 1, &link->next);
}

/* Links are written twice, and need be checked only once. */
static enum ql_answer has_signed(struct known_key *known, const struct ql_hash *message,
				 const struct ql_link *link)
{
	enum ql_answer answer;

	if (known->has_signed && !memcmp(&known->message, message, sizeof(*message)) &&
	    !memcmp(known->signature, link->signature, sizeof(link->signature)))
		return QL_YES;
	answer = ql_ed25519_verify(&known->key, message, link->signature);
	if (answer == QL_YES) {
		known->has_signed = true;
		known->body = link->body;
		known->message = *message;
		memcpy(known->signature, link->signature, sizeof(link->signature));
	}
	return answer;
}

const struct ql_hash *ql_logcrypt_body_at(struct ql_checker *checker, uint64_t stream,
					  uint64_t segment)
{
	const struct known_key *known =
		find((struct logcrypt_checker *)checker, stream, 1 + segment);

	return known && known->has_signed ? &known->body : NULL;
}

static enum ql_judgement check_entry(struct ql_checker *checker, const struct ql_public_seal *entry)
{
	struct logcrypt_checker *self = (struct logcrypt_checker *)checker;
	const struct ql_link *link = &entry->link;
	struct known_key *known =
		find(self, link->stream, link->opens_stream ? 0 : 1 + link->segment);
	struct ql_hash message;
	enum ql_answer answer;

	if (!known)
		return ql_forged(checker, "no genuine entry before it vouches for its key");
	if (ql_ed25519_is_weak(&known->key))
		return ql_forged(checker, "its key is of small order, or is not canonical");
	ql_link_message(checker->pub->identity.log, link, &message);
	answer = has_signed(known, &message, link);
	if (answer == QL_NO)
		return ql_forged(checker, "its signature is wrong");
	if (!ql_link_is_first(link))
		spend(self, known);
	return answer == QL_YES && learn_from(self, link) ? QL_GENUINE : ql_out_of_memory(checker);
}

static enum ql_judgement check_batch(struct ql_checker *checker, const struct ql_public_seal *seal,
				     const uint8_t *text)
{
	const struct ql_site site =
		ql_site_at(checker->pub->identity.log, seal->link.stream, seal->link.segment);
	struct ql_merkle tree;
	struct ql_hash root;

	ql_merkle_start(&tree, &site, &seal->salt);
	ql_merkle_add_all(&tree, text, seal->bytes);
	ql_merkle_finish(&tree, &root);
	return memcmp(&root, &seal->sum, sizeof(root)) ? QL_FORGED : QL_GENUINE;
}

static void destroy(struct ql_checker *checker)
{
	tdestroy(((struct logcrypt_checker *)checker)->keys, free);
	free(checker);
}

static struct ql_checker *create(const struct ql_pub *pub)
{
	struct logcrypt_checker *self = calloc(1, sizeof(*self));

	if (!self)
		return NULL;
	TAILQ_INIT(&self->spent);
	if (learn(self, 0, 0, &pub->identity.key))
		return &self->checker;
	free(self);
	return NULL;
}

const struct ql_checking_scheme ql_logcrypt_checking = {
	.create = create,
	.destroy = destroy,
	.check_entry = check_entry,
	.check_batch = check_batch,
	.record_cost = 256,
};
