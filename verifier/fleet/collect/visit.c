// SPDX-License-Identifier: MIT
#include "verifier/fleet/collect/visit.h"

#include <limits.h>
#include <string.h>

#include "common/base/file.h"
#include "common/format/key_file.h"
#include "verifier/fleet/report/stored.h"

#define REPLY_MAX 65536
#define GREETING "quicklog-add-v1\n"
#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define HINT_LOGIN "check that `ssh` to it logs in without a prompt, and has its host key"

/* The braces make sh read all of a script before a command in it could. */
#define PROLOGUE                                                                     \
	"{\n"                                                                        \
	"printf '\\n" GREETING "'\n"                                                 \
	"PATH=$PATH:/usr/local/bin\n"                                                \
	"program=$(command -v quicklog) || { echo missing; exit; }\n"                \
	"if [ \"$(id -u)\" = 0 ]; then sudo=; else sudo='sudo -n '; echo sudo; fi\n" \
	"$sudo \"$program\" --version >/dev/null || { echo forbidden; exit; }\n"

#define ENROL \
	"printf '%%s' '%s' | $sudo \"$program\" enroll%s%s%s%s /dev/stdin >/dev/null && echo enrolled\n"

#define ASK "echo status\n$sudo \"$program\" status --json\n}\n"

/* sshd obeys the first line that has a key, so a second one would restrict nothing. */
#define AUTHORIZE                                                                           \
	"key='%s' file=$HOME/.ssh/authorized_keys\n"                                        \
	"umask 077; mkdir -p \"$HOME/.ssh\" && touch \"$file\" || exit\n"                   \
	"case $(grep -v '^[[:space:]]*#' \"$file\" | grep -F -- \"$key\" | head -n 1) in\n" \
	"*'quicklog serve\"'*) echo authorized; exit;;\n"                                   \
	"?*) echo unrestricted; exit;;\n"                                                   \
	"esac\n"                                                                            \
	"[ -z \"$(tail -c 1 \"$file\")\" ] || echo >>\"$file\"\n"                           \
	"printf 'restrict,command=\"%%s serve\" %%s quicklog-collector\\n' "                \
	"\"$sudo$program\" \"$key\" >>\"$file\" && echo authorized\n"                       \
	"}\n"

struct reply {
	char text[REPLY_MAX];
	const char *at; /* its next line */
	struct ql_error said; /* on standard error */
};

static bool takes(struct reply *reply, const char *line)
{
	bool is_there = strncmp(reply->at, line, strlen(line)) == 0;

	reply->at += is_there ? strlen(line) : 0;
	return is_there;
}

static bool receive(const struct ql_ssh_options *options, const char *script, struct reply *reply,
		    struct ql_error *error)
{
	size_t size = 0, count = 1;
	struct ql_ssh ssh;
	bool ok = ql_ssh_start(&ssh, options, "sh", script, strlen(script), error);

	for (; ok && count && size < REPLY_MAX - 1; size += count)
		count = ql_ssh_read(&ssh, reply->text + size, REPLY_MAX - 1 - size, error);
	if (ok && count)
		ql_error_set(error, "check that its login prints little", "the host says too much");
	ql_error_set(&reply->said, NULL, "%.*s", (int)ql_ssh_said(&ssh), ssh.said);
	ok = ok && !count && ssh.has_ended;
	ql_ssh_end(&ssh);
	reply->text[size] = '\0';
	return ok;
}

static bool converse(const struct ql_ssh_options *options, const char *script, struct reply *reply,
		     bool *needs_sudo, struct ql_error *error)
{
	if (!receive(options, script, reply, error))
		return false;
	reply->at = strstr(reply->text, GREETING);
	if (!reply->at)
		return ql_fail(error, HINT_LOGIN, "ssh ran no shell there: %s", reply->said.cause);
	takes(reply, GREETING);
	if (takes(reply, "missing\n"))
		return ql_fail(error, "install the packages there, as the README shows",
			       "quicklog is not installed on the host");
	*needs_sudo = takes(reply, "sudo\n");
	return !takes(reply, "forbidden\n") ||
	       ql_fail(error,
		       "log in as root, or let this user run quicklog with sudo and no password",
		       "cannot run quicklog as root there: %s", reply->said.cause);
}

static const char *list_problems(const json_t *status, const char *level)
{
	struct ql_phrase list, phrase;
	const json_t *problem;
	size_t index;

	ql_phrase_reset(&list);
	json_array_foreach(json_object_get(status, "problems"), index, problem)
		if (strcmp(ql_string_in(problem, "level"), level) == 0)
			ql_say_item(&list, ql_say(ql_phrase_reset(&phrase), "%s: %s",
						  ql_string_in(problem, "cause"),
						  ql_string_in(problem, "fix")));
	return ql_list(&list);
}

static bool take_status(struct reply *reply, struct ql_visit *visit, struct ql_error *error)
{
	json_t *status = takes(reply, "status\n") ?
				 json_loads(reply->at, JSON_DISABLE_EOF_CHECK, NULL) :
				 NULL;
	const char *line = ql_string_in(json_object_get(status, "enrolment"), "line");

	if (!status)
		return ql_fail(error, "run `quicklog status` there", "the host gave no status: %s",
			       reply->said.cause);
	visit->has_line =
		ql_hosts_line_parse(line, strlen(line), &visit->line, error) == QL_HOSTS_LINE_HOST;
	visit->is_signing =
		strcmp(ql_string_in(json_object_get(status, "signer"), "state"), "open") == 0;
	visit->errors = list_problems(status, "error");
	visit->warnings = list_problems(status, "warning");
	json_decref(status);
	return true;
}

bool ql_visit_enrol(const struct ql_ssh_options *ssh, const struct ql_visit_plan *plan,
		    struct ql_visit *visit, struct ql_error *error)
{
	char script[PIPE_BUF], pem[QL_PUBLIC_PEM_SIZE];
	struct reply reply;

	*visit = (struct ql_visit){ 0 };
	if (plan->auditor)
		snprintf(script, sizeof(script), PROLOGUE ENROL ASK,
			 ql_public_key_format(pem, plan->auditor), plan->name ? " --name=" : "",
			 plan->name ? plan->name : "", plan->force ? " --force" : "",
			 plan->tpm ? " --tpm" : "");
	if (!converse(ssh, plan->auditor ? script : PROLOGUE ASK, &reply, &visit->needs_sudo,
		      error))
		return false;
	visit->has_enrolled = takes(&reply, "enrolled\n");
	visit->refusal = reply.said;
	return take_status(&reply, visit, error);
}

bool ql_ssh_key_load(const char *path, char key[QL_SSH_KEY_SIZE], struct ql_error *error)
{
	char text[QL_SSH_KEY_SIZE];
	size_t type, length;
	const char *start;

	if (!ql_file_read_text(path, text, sizeof(text)))
		return ql_fail(error, "make the pair with `ssh-keygen -t ed25519 -N '' -f FILE`",
			       "cannot read %s: %m", path);
	start = text + strspn(text, "\xef\xbb\xbf \t\r\n");
	type = strspn(start, LETTERS_AND_DIGITS "-@.");
	if (!type || strncmp(start + type, " AAAA", strlen(" AAAA")) != 0)
		return ql_fail(error, "give the key that ssh-keygen wrote, with its .pub beside it",
			       "%s is no public key of OpenSSH", path);
	length = type + 1 + strspn(start + type + 1, LETTERS_AND_DIGITS "+/=");
	snprintf(key, QL_SSH_KEY_SIZE, "%.*s", (int)length, start);
	return true;
}

bool ql_visit_authorize(const struct ql_ssh_options *ssh, const char *key, struct ql_error *error)
{
	char script[PIPE_BUF];
	struct reply reply;
	bool needs_sudo;

	snprintf(script, sizeof(script), PROLOGUE AUTHORIZE, key);
	if (!converse(ssh, script, &reply, &needs_sudo, error))
		return false;
	if (takes(&reply, "unrestricted\n"))
		return ql_fail(
			error, "make a key for the collector alone, or remove that line",
			"the host's authorized_keys already lets that key do more than collect");
	return takes(&reply, "authorized\n") ||
	       ql_fail(error, "add the line from quicklog-serve(1) by hand",
		       "cannot add the collector's key to authorized_keys: %s", reply.said.cause);
}
