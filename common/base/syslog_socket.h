/* SPDX-License-Identifier: MIT */
/*
 * Messages to /dev/log, for callers that must know whether one was taken: syslog(3) does not say,
 * and may wait without end. A message is one line, whatever its text holds.
 */
#ifndef QL_COMMON_BASE_SYSLOG_SOCKET_H
#define QL_COMMON_BASE_SYSLOG_SOCKET_H

#include <stdbool.h>
#include <stddef.h>

#define QL_SYSLOG_MESSAGE_SIZE 2048 /* what every daemon should take, by RFC 5424 */

/* From "quicklog", in the facility authpriv. Returns its length. */
size_t ql_syslog_header(char *message, size_t size, int level);
/* The header, and then the text, which is escaped and cut to fit. */
void ql_syslog_format(char *message, size_t size, int level, const char *text);
/* A socket, or -1 with errno. */
int ql_syslog_connect(bool *is_stream);
bool ql_syslog_send(int socket, bool is_stream, const char *message);

#endif
