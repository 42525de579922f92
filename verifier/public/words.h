/* SPDX-License-Identifier: MIT */
/* What reports say of a publicly signed log. */
#ifndef QL_VERIFIER_PUBLIC_WORDS_H
#define QL_VERIFIER_PUBLIC_WORDS_H

#include "verifier/result/words.h"

extern const struct ql_vocabulary ql_public_words;

#endif
