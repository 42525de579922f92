// SPDX-License-Identifier: MIT
#include "verifier/fleet/collect/addresses.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"
#include "verifier/fleet/report/stored.h"
#include "verifier/judge/hosts.h"

bool ql_name_suits_folder(const char *name)
{
	return ql_name_is_valid(name, strlen(name)) && name[0] != '.';
}

static void clear(struct ql_address *address)
{
	for (size_t i = 0; i < address->argument_count; i++)
		free(address->arguments[i]);
	free(address->arguments);
	free(address->destination);
	free(address->collector_key);
	*address = (struct ql_address){ .name = address->name };
}

static char *copy_of(const char *text)
{
	return text ? ql_or_exit(strdup(text)) : NULL;
}

void ql_addresses_set(struct ql_addresses *addresses, const char *name,
		      const struct ql_ssh_options *ssh, bool needs_sudo, const char *collector_key)
{
	size_t count = addresses->names.count, position = ql_names_add(&addresses->names, name);
	struct ql_address address = {
		.name = addresses->names.items[position],
		.destination = copy_of(ssh->destination),
		.needs_sudo = needs_sudo,
		.collector_key = copy_of(collector_key),
		.arguments = ql_or_exit(calloc(ssh->argument_count + 1, sizeof(char *))),
		.argument_count = ssh->argument_count,
	};

	for (size_t i = 0; i < ssh->argument_count; i++)
		address.arguments[i] = copy_of(ssh->arguments[i]);
	if (position == count)
		addresses->items = ql_grow_or_exit(addresses->items, count, sizeof(address));
	else
		clear(&addresses->items[position]);
	addresses->items[position] = address;
}

void ql_addresses_drop(struct ql_addresses *addresses, const char *name)
{
	size_t position = ql_names_find(&addresses->names, name);

	if (position != QL_NONE)
		clear(&addresses->items[position]);
}

/* A word that is no option's value would be taken for the destination, and the next for a command. */
static bool take_arguments(const json_t *words, struct ql_ssh_options *ssh)
{
	size_t count = json_array_size(words);

	if ((words && !json_is_array(words)) || count % 2 || count > QL_SSH_ARGUMENTS_MAX)
		return false;
	for (size_t i = 0; i < count; i++) {
		const char *word = json_string_value(json_array_get(words, i));

		if (!word || (i % 2 == 0 && strcmp(word, "-i") != 0 && strcmp(word, "-F") != 0 &&
			      strcmp(word, "-o") != 0))
			return false;
		ql_ssh_add_argument(ssh, word);
	}
	return true;
}

static bool take_line(struct ql_addresses *addresses, const char *text, size_t length)
{
	json_t *line = json_loadb(text, length, 0, NULL);
	struct ql_ssh_options ssh = { .destination = ql_string_in(line, "address") };
	const char *name = ql_string_in(line, "host");
	bool ok = ql_number_in(line, "version") <= QL_FLEET_VERSION && ql_name_suits_folder(name) &&
		  ql_ssh_host_of(ssh.destination) &&
		  take_arguments(json_object_get(line, "ssh"), &ssh);

	if (ok)
		ql_addresses_set(addresses, name, &ssh, ql_flag_in(line, "sudo"),
				 json_string_value(json_object_get(line, "collector_key")));
	json_decref(line);
	return ok;
}

bool ql_addresses_load(struct ql_addresses *addresses, const char *path, struct ql_error *error)
{
	struct ql_input input = { 0 };
	size_t size, number = 1;
	char *text;
	bool ok;

	*addresses = (struct ql_addresses){ 0 };
	if (access(path, F_OK) && errno == ENOENT)
		return true;
	ok = ql_hosts_read(path, false, &text, &size, &input, error);
	for (size_t start = 0, end; ok && start < size; start = end + 1, number++) {
		const char *feed = memchr(text + start, '\n', size - start);

		end = feed ? (size_t)(feed - text) : size;
		while (start < end && strchr(" \t\r", text[start]))
			start++;
		ok = start == end || take_line(addresses, text + start, end - start) ||
		     ql_fail(error, "remove that line, and add the host again",
			     "%s, line %zu: this is no host's address of version %d", path, number,
			     QL_FLEET_VERSION);
	}
	free(text);
	return ok;
}

/* NULL if a path or an option is not UTF-8. */
static json_t *pack(const struct ql_address *address)
{
	json_t *arguments = json_array();
	bool ok = true;

	for (size_t i = 0; i < address->argument_count; i++)
		ok &= !json_array_append_new(arguments, json_string(address->arguments[i]));
	if (ok)
		return json_pack("{si ss ss sb so ss?}", "version", QL_FLEET_VERSION, "host",
				 address->name, "address", address->destination, "sudo",
				 address->needs_sudo, "ssh", arguments, "collector_key",
				 address->collector_key);
	json_decref(arguments);
	return NULL;
}

static void write_lines(FILE *out, const void *lines)
{
	json_t *line;
	size_t index;

	json_array_foreach((const json_t *)lines, index, line)
		ql_json_write_line(out, json_incref(line));
}

bool ql_addresses_save(const struct ql_addresses *addresses, const char *path,
		       struct ql_error *error)
{
	json_t *lines = json_array();
	bool ok = true;

	for (size_t i = 0; ok && i < addresses->names.count; i++)
		ok = !addresses->items[i].destination ||
		     !json_array_append_new(lines, pack(&addresses->items[i])) ||
		     ql_fail(error, "put it into ~/.ssh/config",
			     "a path or an ssh option for %s is not UTF-8",
			     addresses->items[i].name);
	ok = ok && ql_file_replace_drawn(path, write_lines, lines, 0644, error);
	json_decref(lines);
	return ok;
}

void ql_addresses_free(struct ql_addresses *addresses)
{
	for (size_t i = 0; i < addresses->names.count; i++)
		clear(&addresses->items[i]);
	free(addresses->items);
	ql_names_free(&addresses->names);
	addresses->items = NULL;
}

const struct ql_address *ql_address_of(const struct ql_addresses *addresses, const char *name)
{
	size_t position = ql_names_find(&addresses->names, name);

	return position != QL_NONE && addresses->items[position].destination ?
		       &addresses->items[position] :
		       NULL;
}

static bool has_same_arguments(const struct ql_address *address, const struct ql_ssh_options *ssh)
{
	for (size_t i = 0; i < address->argument_count && i < ssh->argument_count; i++)
		if (strcmp(address->arguments[i], ssh->arguments[i]) != 0)
			return false;
	return address->argument_count == ssh->argument_count;
}

const struct ql_address *ql_address_at(const struct ql_addresses *addresses,
				       const struct ql_ssh_options *ssh)
{
	const char *host = ql_ssh_host_of(ssh->destination);
	const struct ql_address *found = NULL;
	size_t count = 0;

	for (size_t i = 0; host && i < addresses->names.count; i++) {
		const struct ql_address *address = &addresses->items[i];

		if (!address->destination ||
		    strcmp(ql_ssh_host_of(address->destination), host) != 0)
			continue;
		if (has_same_arguments(address, ssh))
			return address;
		found = address;
		count++;
	}
	return count == 1 && !ssh->argument_count ? found : NULL;
}

void ql_address_add_arguments(const struct ql_address *address, struct ql_ssh_options *ssh)
{
	for (size_t i = 0; i < address->argument_count; i++)
		ql_ssh_add_argument(ssh, address->arguments[i]);
}

/* Without the last two, ssh would prefer an agent's key or an open session, which can do more. */
void ql_address_apply(const struct ql_address *address, struct ql_collect_options *options)
{
	struct ql_ssh_options *ssh = &options->ssh;

	options->name = address->name;
	options->is_enrolled = true;
	options->needs_sudo = address->needs_sudo;
	ssh->destination = address->destination;
	if (address->collector_key) {
		ql_ssh_add_argument(ssh, "-i");
		ql_ssh_add_argument(ssh, address->collector_key);
		ql_ssh_add_argument(ssh, "-oIdentitiesOnly=yes");
		ql_ssh_add_argument(ssh, "-oControlPath=none");
	}
	ql_address_add_arguments(address, ssh);
}
