/* SPDX-License-Identifier: MIT */
/* The kit reads this file by its name. One instance serves all sessions, a request at a time. */
#ifndef QL_HOST_TEE_TA_HEADER_DEFINES_H
#define QL_HOST_TEE_TA_HEADER_DEFINES_H

#include "host/store/tee_protocol.h"

#define TA_UUID QL_TEE_UUID
#define TA_FLAGS (TA_FLAG_SINGLE_INSTANCE | TA_FLAG_MULTI_SESSION)
#define TA_STACK_SIZE (32 * 1024)
#define TA_DATA_SIZE (128 * 1024)

#endif
