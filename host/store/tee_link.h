/* SPDX-License-Identifier: MIT */
/*
 * A session with the trusted application, through the quicklog-tee program. After a failure nothing
 * is known of the session, so each later call fails too: there is no other place to sign.
 */
#ifndef QL_HOST_STORE_TEE_LINK_H
#define QL_HOST_STORE_TEE_LINK_H

#include <sys/types.h>

#include "host/store/cursor_store.h"
#include "host/store/tee_protocol.h"

struct ql_tee_link {
	int socket;
	pid_t helper;
	struct ql_error failure; /* its cause is empty until then */
};

bool ql_tee_connect(struct ql_tee_link *link, struct ql_error *error);
void ql_tee_disconnect(struct ql_tee_link *link);

/* *answer_size is the room in answer, and then what came. */
bool ql_tee_call(struct ql_tee_link *link, enum ql_tee_command command, const void *request,
		 size_t request_size, void *answer, size_t *answer_size, struct ql_error *error);

/* Makes a host's keys inside the TEE, and fills in enrolment->host. */
bool ql_tee_enrol(struct ql_stored_enrolment *enrolment, const char *name, struct ql_error *error);
/* Whether it can be reached, and still has them. */
bool ql_tee_holds(const struct ql_host *host, struct ql_error *error);
/* Erases them there. */
bool ql_tee_forget(const struct ql_host *host, struct ql_error *error);

#endif
