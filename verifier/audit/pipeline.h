/* SPDX-License-Identifier: MIT */
/*
 * Reads the logs in chunks. Each job reads a chunk, parses it, and checks the segments that lie
 * wholly in it; then the jobs take turns, in the chunks' order, at all that has state. Chunks do
 * not depend on the number of jobs, so neither does the result.
 */
#ifndef QL_VERIFIER_AUDIT_PIPELINE_H
#define QL_VERIFIER_AUDIT_PIPELINE_H

#include "verifier/audit/node.h"
#include "verifier/input/files.h"

/* Adds the files to the result's inputs. */
void ql_pipeline_run(struct ql_judge *judge, const struct ql_files *files);

#endif
