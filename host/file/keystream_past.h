/* SPDX-License-Identifier: MIT */
/*
 * Compares a keystream with the seals that it has made. One that came back from a backup would
 * open a stream number for the second time, and an honest log would then look forged.
 */
#ifndef QL_HOST_FILE_KEYSTREAM_PAST_H
#define QL_HOST_FILE_KEYSTREAM_PAST_H

#include "common/format/file/keystream_file.h"

/* Fails if a sidecar of the log has a seal from pieces that the keystream holds as unburnt. */
bool ql_keystream_is_current(const struct ql_keystream_file *file, const char *log_path,
			     struct ql_error *error);

#endif
