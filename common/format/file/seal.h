/* SPDX-License-Identifier: MIT */
/* The seal of a file log: the kernel's fields, behind the log's name and a byte range. */
#ifndef QL_COMMON_FORMAT_FILE_SEAL_H
#define QL_COMMON_FORMAT_FILE_SEAL_H

#include "common/core/seal.h"
#include "common/core/xmac.h"

#define QL_LOG_SEAL_PREFIX "op=quicklog-file "
/* Types that the kernel never signs. */
#define QL_LOG_SEAL_TYPE 65535
#define QL_LOG_RECORD_TYPE 65534

#define QL_LOG_NAME_MAX 128 /* escaped */
#define QL_LOG_SEAL_MAX 896
#define QL_LOG_RECORD_MAX QL_TAG_TEXT_MAX
#define QL_LOG_SEGMENT_BYTES_MAX (4U << 20)
#define QL_LOG_HEAD_BYTES 256U
/* Under a keystream, a label's eph is these two. */
#define QL_KEYSTREAM_ID_BYTES 16
#define QL_KEYSTREAM_SALT_BYTES (QL_PUBLIC_KEY_BYTES - QL_KEYSTREAM_ID_BYTES)
#define QL_SIDECAR_SUFFIX ".seals"
#define QL_MOUNT_FOLDER ".quicklog"
#define QL_MOUNT_JOURNAL QL_MOUNT_FOLDER "/journal"
#define QL_PARENT_LOG "quicklog-parent.log"
#define QL_BIRTH_PREFIX "born log="

/* Which file a range is in, next to the range of the seal before. */
enum ql_log_file {
	QL_FILE_SAME, /* or not known, as at a stream's first seal */
	QL_FILE_NEW,
	QL_FILE_CUT, /* new, and a rotation may have lost the end of the old one */
};

struct ql_log_range {
	enum ql_log_file file;
	uint64_t offset;
	uint32_t length;
	uint32_t head; /* ql_log_head() of its bytes */
};

struct ql_log_seal {
	struct ql_seal base; /* tags and dropped are 0 */
	char log[QL_LOG_NAME_MAX + 1];
	bool encrypted;
	uint32_t ratchet; /* records for each piece of a keystream; 0 for the key tree */
	uint64_t piece; /* the segment's first */
	struct ql_log_range range;
};

/* Escapes a file name, or several joined by slashes. False if it is empty or too long. */
bool ql_log_name_escape(char name[QL_LOG_NAME_MAX + 1], const char *plain);
bool ql_log_name_is_valid(const char *name, size_t length);
/* Whether a file of this name is a sidecar, or stands for the kernel's log and so is no file log. */
bool ql_log_file_is_reserved(const char *file);

/* The length of the record that bytes start with: through the first LF, but at most limit. */
size_t ql_log_record_length(const uint8_t *bytes, size_t size, size_t limit);
/* A hint by which a verifier finds a segment that has moved. It proves nothing. */
uint32_t ql_log_head(const uint8_t *bytes, size_t size);

/* For a keystream's label. Its seals are of version 2 exactly if the salt is not all zeros. */
bool ql_label_has_salt(const struct ql_label *label);
/* For a keystream's seal: the piece after its last. The seal counts as one more record. */
uint64_t ql_log_seal_piece_end(const struct ql_log_seal *seal);

/* All that is signed, from the stamp to the sum. ql_seal_format_mac() writes the rest. No NUL. */
size_t ql_log_seal_format(char out[QL_LOG_SEAL_MAX], const struct ql_log_seal *seal,
			  uint64_t milliseconds);
/* text runs from "audit(" to the last digit of the mac. Only syntax is checked. */
enum ql_seal_syntax ql_log_seal_parse(const char *text, size_t length, struct ql_log_seal *seal);

#endif
