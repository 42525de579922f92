/* SPDX-License-Identifier: MIT */
/*
 * What quicklog and quicklog-unpack say to each other. The helper parses hostile bytes, so
 * quicklog checks each number that it gets back.
 *
 *	quicklog-unpack PATH START SIZE ROOM [FOLDER]
 *
 * The archive is SIZE bytes from START of standard input; PATH is only for messages. The helper
 * appends the members of FOLDER, or all for QL_UNPACK_ALL, to the spool, but at most ROOM bytes.
 * On standard output it writes a head for each member, and then one that ends the list.
 */
#ifndef QL_VERIFIER_INPUT_UNPACK_PROTOCOL_H
#define QL_VERIFIER_INPUT_UNPACK_PROTOCOL_H

#include <stdint.h>

#define QL_UNPACK_HELPER "quicklog-unpack"
#define QL_UNPACK_SPOOL_FD 3
#define QL_UNPACK_ALL "/"

enum ql_unpacked {
	QL_UNPACKED_NOT, /* a member that was only listed */
	QL_UNPACKED_FILE, /* size bytes were appended to the spool */
	QL_UNPACKED_LINK, /* to the member that the second text names */
	QL_UNPACKED_END, /* size bytes of the archive are hidden */
	QL_UNPACKED_ERROR, /* the texts are its cause and its hint */
};

/* Two texts follow it. The first is a member's path, without "./" and doubled slashes. */
struct ql_unpacked_head {
	uint64_t size;
	uint32_t kind;
	uint16_t lengths[2];
};

#endif
