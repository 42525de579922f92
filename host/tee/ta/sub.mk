# SPDX-License-Identifier: MIT
# The build runs from the project's root, so that the shared sources lie below it.

global-incdirs-y += . host/tee/ta
cflags-y += -std=gnu11 -O2
srcs-y += $(wildcard host/tee/ta/*.c) common/format/file/seal.c
srcs-y += $(addprefix common/core/,backend.c backend_armv8.c backend_portable.c bitslice.c \
	keytree.c seal.c secret.c text.c)
