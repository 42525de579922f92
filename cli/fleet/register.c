// SPDX-License-Identifier: MIT
#include "cli/fleet/register.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/file.h"

#define HINT_CHANGED \
	"if you reinstalled or enrolled it again, add --replace. If not, an intruder may have. For another machine of the same name, add --force and --name"

static bool lists_a_host(const char *text, size_t size)
{
	struct ql_error ignored;
	struct ql_host line;

	for (size_t start = 0, end; start < size; start = end + 1) {
		for (end = start; end < size && text[end] != '\n' && text[end] != '\r';)
			end++;
		if (ql_hosts_line_parse(text + start, end - start, &line, &ignored) !=
		    QL_HOSTS_LINE_BLANK)
			return true;
	}
	return false;
}

static bool parse_hosts(struct cli_register *book, struct ql_error *error)
{
	struct ql_result names = { 0 };
	bool ok = !lists_a_host(book->text, book->size) ||
		  ql_hosts_parse(&book->hosts, book->text, book->size, NULL, &names, error);

	if (!ok)
		ql_error_prefix(error, "hosts file %s", book->places->paths[CLI_HOSTS]);
	ql_result_free(&names);
	return ok;
}

/* The lock is on the public key, since the two files are replaced. */
bool cli_register_open(struct cli_register *book, const struct cli_places *places,
		       struct ql_error *error)
{
	const char *key = places->paths[CLI_PUBLIC_KEY];
	struct ql_input input = { 0 };

	*book = (struct cli_register){ .places = places, .lock = open(key, O_RDONLY | O_CLOEXEC) };
	if (book->lock < 0 || TEMP_FAILURE_RETRY(flock(book->lock, LOCK_EX)))
		return ql_fail(error, "run `quicklog init` first, with the same --dir",
			       "cannot use %s: %m", key);
	return ql_hosts_read(places->paths[CLI_HOSTS], false, &book->text, &book->size, &input,
			     error) &&
	       parse_hosts(book, error) &&
	       ql_addresses_load(&book->addresses, places->paths[CLI_ADDRESSES], error);
}

void cli_register_close(struct cli_register *book)
{
	ql_addresses_free(&book->addresses);
	ql_hosts_free(&book->hosts);
	free(book->text);
	if (book->lock >= 0)
		close(book->lock);
}

const char *cli_register_name_at(const struct cli_register *book, const struct ql_ssh_options *ssh)
{
	const struct ql_address *address = ql_address_at(&book->addresses, ssh);

	return address && ql_hosts_find(&book->hosts, address->name, NULL) ? address->name : NULL;
}

static const struct ql_enrolment *find(const struct cli_register *book, const struct ql_host *line)
{
	return ql_hosts_find(&book->hosts, line->name, line->id);
}

/* An id has 32 bits, so anyone can make another key that has it. */
bool cli_register_has(const struct cli_register *book, const struct ql_host *line)
{
	const struct ql_enrolment *known = find(book, line);

	return known && known->is_last &&
	       memcmp(&known->line.key, &line->key, sizeof(line->key)) == 0 &&
	       memcmp(known->line.auditor_id, line->auditor_id, QL_ID_BYTES) == 0;
}

bool cli_register_agrees(const struct cli_register *book, const struct ql_host *line,
			 const struct ql_ssh_options *ssh, struct ql_error *error)
{
	const struct ql_address *address = ql_address_of(&book->addresses, line->name);
	const char *expected = cli_register_name_at(book, ssh);
	bool is_known = ql_hosts_find(&book->hosts, line->name, NULL);
	char text[QL_HOST_TEXT_SIZE];

	ql_host_text(text, line->name, line->id);
	if (expected && strcmp(expected, line->name) != 0)
		return ql_fail(error, "if another machine has that address now, add --replace",
			       "%s was added at this address, but the host says that it is %s",
			       expected, text);
	if (is_known && !cli_register_has(book, line))
		return ql_fail(error, HINT_CHANGED,
			       "the enrolment of %s has changed: the host says that it is %s",
			       line->name, text);
	return !is_known || !address ||
	       strcmp(ql_ssh_host_of(address->destination), ql_ssh_host_of(ssh->destination)) ==
		       0 ||
	       ql_fail(error,
		       "if it has moved, add --replace. If this is a clone, add --force and --name",
		       "%s was added as %s", line->name, address->destination);
}

static bool append_line(struct cli_register *book, const struct ql_host *line,
			struct ql_error *error)
{
	char *end;

	book->text = ql_or_exit(realloc(book->text, book->size + QL_HOSTS_LINE_SIZE + 1));
	end = book->text + book->size;
	if (book->size && end[-1] != '\n')
		*end++ = '\n';
	end += strlen(ql_hosts_line_format(end, line));
	*end++ = '\n';
	book->size = (size_t)(end - book->text);
	return ql_file_replace(book->places->paths[CLI_HOSTS], book->text, book->size, 0644, error);
}

/* The address comes first: without its line it is passed over, and the next `add` finishes. */
bool cli_register_enter(struct cli_register *book, const struct ql_host *line,
			const struct ql_ssh_options *ssh, bool needs_sudo,
			const char *collector_key, struct ql_error *error)
{
	const struct ql_address *other = ql_address_at(&book->addresses, ssh);
	const char *loser = other && strcmp(other->name, line->name) != 0 ? other->name : NULL;
	bool is_listed = cli_register_has(book, line);

	if (!is_listed && find(book, line))
		return ql_fail(error, "it may have been restored from a backup: add --force",
			       "the host has the id of an earlier enrolment of %s", line->name);
	ql_addresses_set(&book->addresses, line->name, ssh, needs_sudo, collector_key);
	if (loser)
		ql_addresses_drop(&book->addresses, loser);
	return ql_addresses_save(&book->addresses, book->places->paths[CLI_ADDRESSES], error) &&
	       (is_listed || append_line(book, line, error));
}
