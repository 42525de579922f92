/* SPDX-License-Identifier: MIT */
#ifndef QL_HOST_OPEN_FILES_H
#define QL_HOST_OPEN_FILES_H

/* Raises the process's limit on open files as far as it may. For programs, not for the library. */
void ql_allow_many_files(void);

#endif
