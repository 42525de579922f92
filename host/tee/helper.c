// SPDX-License-Identifier: MIT
/*
 * quicklog-tee: passes requests from its input to the trusted application, in one session, and
 * the answers to its output. It exists so that quicklog links no libteec. It sees no key, and the
 * application trusts nothing that it sends.
 */
#include <signal.h>
#include <stdlib.h>
#include <tee_client_api.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/secrets.h"
#include "common/core/secret.h"
#include "host/store/tee_protocol.h"

static TEEC_Context context;
static TEEC_Session session;
static TEEC_SharedMemory in = { .size = QL_TEE_REQUEST_MAX, .flags = TEEC_MEM_INPUT };
static TEEC_SharedMemory out = { .size = QL_TEE_ANSWER_MAX, .flags = TEEC_MEM_OUTPUT };

static struct ql_tee_answer open_session(void)
{
	static const TEEC_UUID uuid = QL_TEE_UUID;
	struct ql_tee_answer answer = { .result = TEEC_InitializeContext(NULL, &context),
					.origin = TEEC_ORIGIN_API };

	if (!answer.result)
		answer.result = TEEC_AllocateSharedMemory(&context, &in);
	if (!answer.result)
		answer.result = TEEC_AllocateSharedMemory(&context, &out);
	if (!answer.result)
		answer.result = TEEC_OpenSession(&context, &session, &uuid, TEEC_LOGIN_PUBLIC, NULL,
						 NULL, &answer.origin);
	return answer;
}

static bool receive(void *bytes, size_t size)
{
	size_t received;

	return ql_read_all(STDIN_FILENO, bytes, size, &received) && received == size;
}

static struct ql_tee_answer invoke(const struct ql_tee_request *request)
{
	TEEC_Operation operation = {
		.paramTypes = TEEC_PARAM_TYPES(TEEC_MEMREF_PARTIAL_INPUT,
					       TEEC_MEMREF_PARTIAL_OUTPUT, TEEC_NONE, TEEC_NONE),
		.params = { { .memref = { &in, request->size, 0 } },
			    { .memref = { &out, out.size, 0 } } },
	};
	struct ql_tee_answer answer = { 0 };

	answer.result = TEEC_InvokeCommand(&session, request->command, &operation, &answer.origin);
	if (!answer.result)
		answer.size = (uint32_t)operation.params[1].memref.size;
	if (request->command == QL_TEE_ENCRYPT)
		ql_wipe(in.buffer, request->size);
	return answer;
}

/* The answer to the first request. That is still taken, so that its sender gets to read this. */
static int refuse(int answers, const struct ql_tee_answer *reason)
{
	uint8_t unheard[64];

	if (ql_write_all(answers, reason, sizeof(*reason)))
		while (receive(unheard, sizeof(unheard)))
			continue;
	return EXIT_FAILURE;
}

int main(void)
{
	struct ql_tee_request request;
	struct ql_tee_answer answer;
	struct ql_error error;
	/* libteec prints its complaints on the standard output. */
	const int answers = dup(STDOUT_FILENO);

	/* A signal for the signer's whole group must leave it the means to close its stream. */
	signal(SIGHUP, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	if (answers < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0 || !ql_secrets_protect(&error))
		return EXIT_FAILURE;
	answer = open_session();
	if (answer.result || !in.buffer)
		return refuse(answers, &answer);
	while (receive(&request, sizeof(request))) {
		if (request.size > QL_TEE_REQUEST_MAX || !receive(in.buffer, request.size))
			return EXIT_FAILURE;
		answer = invoke(&request);
		if (!ql_write_all(answers, &answer, sizeof(answer)) ||
		    !ql_write_all(answers, out.buffer, answer.size))
			return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
