// SPDX-License-Identifier: MIT
/* Calls each command with parameters of each wrong kind, or too small an answer. Prints the results. */
#include <err.h>
#include <stdio.h>
#include <tee_client_api.h>

#include "host/store/tee_protocol.h"

static void call(TEEC_Session *session, uint32_t command, uint32_t first, uint32_t second,
		 size_t room)
{
	static uint8_t request[sizeof(struct ql_tee_open)], answer[QL_TEE_ANSWER_MAX];
	TEEC_Operation operation = {
		.paramTypes = TEEC_PARAM_TYPES(first, second, TEEC_NONE, TEEC_NONE),
		.params = { { .tmpref = { request, sizeof(request) } },
			    { .tmpref = { answer, room } } },
	};
	uint32_t origin;

	printf("%08x\n", TEEC_InvokeCommand(session, command, &operation, &origin));
}

int main(void)
{
	static const uint32_t kinds[] = { TEEC_NONE, TEEC_VALUE_INOUT, TEEC_MEMREF_TEMP_INPUT,
					  TEEC_MEMREF_TEMP_OUTPUT, TEEC_MEMREF_TEMP_INOUT };
	static const TEEC_UUID uuid = QL_TEE_UUID;
	TEEC_Context context;
	TEEC_Session session;

	if (TEEC_InitializeContext(NULL, &context) ||
	    TEEC_OpenSession(&context, &session, &uuid, TEEC_LOGIN_PUBLIC, NULL, NULL, NULL))
		errx(1, "no session");
	for (uint32_t command = 0; command <= QL_TEE_SEAL; command++)
		for (size_t i = 0; i < QL_COUNT(kinds) * QL_COUNT(kinds); i++) {
			const uint32_t first = kinds[i / QL_COUNT(kinds)],
				       second = kinds[i % QL_COUNT(kinds)];
			const bool is_right = first == TEEC_MEMREF_TEMP_INPUT &&
					      second == TEEC_MEMREF_TEMP_OUTPUT;

			call(&session, command, first, second, QL_TEE_ANSWER_MAX - is_right);
		}
	return 0;
}
