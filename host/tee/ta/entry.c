// SPDX-License-Identifier: MIT
/*
 * The trusted application's door. The normal world can change a shared buffer at any moment, so a
 * request is copied in before anything looks at it, and an answer is copied out when it is whole.
 */
#include <string.h>

#include "host/tee/ta/ta.h"

#define PARAMETER_TYPES                                                            \
	TEE_PARAM_TYPES(TEE_PARAM_TYPE_MEMREF_INPUT, TEE_PARAM_TYPE_MEMREF_OUTPUT, \
			TEE_PARAM_TYPE_NONE, TEE_PARAM_TYPE_NONE)

static union {
	struct ql_tee_enrol enrol;
	uint8_t host[QL_PUBLIC_KEY_BYTES];
	struct ql_tee_open open;
	struct ql_tee_seal seal;
	uint8_t records[QL_TEE_REQUEST_MAX];
} request;

static union {
	struct ql_tee_opened opened;
	uint8_t bytes[QL_TEE_ANSWER_MAX];
} reply;

TEE_Result TA_CreateEntryPoint(void)
{
	return TEE_SUCCESS;
}

void TA_DestroyEntryPoint(void)
{
}

TEE_Result TA_OpenSessionEntryPoint(uint32_t types, TEE_Param parameters[TEE_NUM_PARAMS],
				    void **session)
{
	(void)types;
	(void)parameters;
	*session = TEE_Malloc(sizeof(struct stream), TEE_MALLOC_FILL_ZERO);
	return *session ? TEE_SUCCESS : TEE_ERROR_OUT_OF_MEMORY;
}

void TA_CloseSessionEntryPoint(void *session)
{
	ql_wipe(session, sizeof(struct stream));
	TEE_Free(session);
}

static TEE_Result obey(struct stream *stream, uint32_t command, size_t size, struct answer *answer)
{
	if (command == QL_TEE_SIGN)
		return stream_sign(stream, request.records, size);
	if (command == QL_TEE_ENCRYPT)
		return stream_encrypt(stream, request.records, size, answer);
	if (command == QL_TEE_SEAL && size == sizeof(request.seal))
		return stream_seal(stream, &request.seal, answer);
	if ((command == QL_TEE_FIND || command == QL_TEE_FORGET) && size == sizeof(request.host))
		return store_find(request.host, command == QL_TEE_FORGET);
	if (command == QL_TEE_OPEN && size == sizeof(request.open)) {
		answer->size = sizeof(reply.opened);
		return stream_open(stream, &request.open, &reply.opened);
	}
	if (command == QL_TEE_ENROL && size == sizeof(request.enrol)) {
		answer->size = QL_PUBLIC_KEY_BYTES;
		return store_enrol(&request.enrol, reply.bytes);
	}
	return TEE_ERROR_BAD_PARAMETERS;
}

TEE_Result TA_InvokeCommandEntryPoint(void *session, uint32_t command, uint32_t types,
				      TEE_Param parameters[TEE_NUM_PARAMS])
{
	struct answer answer = { reply.bytes, 0 };
	TEE_Result result;
	size_t size;

	/* With room for any answer, no key is spent on one that cannot be given. */
	if (types != PARAMETER_TYPES || !parameters[0].memref.buffer ||
	    !parameters[1].memref.buffer || parameters[0].memref.size > sizeof(request) ||
	    parameters[1].memref.size < sizeof(reply))
		return TEE_ERROR_BAD_PARAMETERS;
	size = parameters[0].memref.size;
	memcpy(&request, parameters[0].memref.buffer, size);
	result = obey(session, command, size, &answer);
	if (command == QL_TEE_ENCRYPT)
		ql_wipe(&request, size);
	ql_wipe_traces();
	parameters[1].memref.size = result ? 0 : answer.size;
	memcpy(parameters[1].memref.buffer, answer.bytes, parameters[1].memref.size);
	return result;
}
