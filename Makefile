# SPDX-License-Identifier: MIT
# `make` builds the programs; `make help` lists the other targets, which live in scripts/mk/.

VERSION := 0.1.0
BUILD ?= build
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/quicklog
PKG_CONFIG ?= pkg-config

CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wundef -Wvla
# WERROR=1 and SANITIZE=address,undefined are for checks; give them a BUILD of their own.
CHECK_FLAGS := $(if $(WERROR),-Werror) \
	$(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
QL_CPPFLAGS := -I. -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DQL_VERSION='"$(VERSION)"'
QL_CFLAGS := -std=c11 -pthread -fstack-protector-strong $(WARNINGS) $(CHECK_FLAGS)
# Lazy binding would save the vector registers, and keys in them, on the stack.
QL_LDFLAGS := -pthread -Wl,-z,relro,-z,now -Wl,--as-needed $(CHECK_FLAGS)
LIBRARIES := libcrypto audit jansson zlib liblzma libzstd liblz4
# bzip2 has no pkg-config file.
QL_LIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -lbz2

BUILD_PACKAGES := gcc libc6-dev pkgconf libssl-dev libaudit-dev libjansson-dev \
	zlib1g-dev libbz2-dev liblzma-dev libzstd-dev liblz4-dev

objects = $(patsubst %.c,$(BUILD)/%.o,$(sort $(wildcard $(addsuffix /*.c,$(1)) $(addsuffix /*/*.c,$(1)))))
# An archive for each layer, the highest first. A program names only the side that it runs on, so
# a call into the other side does not link. scripts/check-layers holds the includes to the same order.
archives = $(1:%=$(BUILD)/%.a)
COMMON := $(call archives,common/format common/base common/core)
HOST := $(call archives,host/record host/audit host/file host/public host/feed host/follow host/store)
VERIFIER := $(call archives,verifier/fleet verifier/compare verifier/verify verifier/mount \
	verifier/audit verifier/file verifier/public verifier/judge verifier/input verifier/report \
	verifier/result)
LAYERS := $(VERIFIER) $(HOST) $(COMMON)
LINK = $(CC) $(QL_LDFLAGS) $(LDFLAGS) -o $@ $(filter %.o %.a,$^)

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean help build-packages

all: $(BUILD)/quicklog $(BUILD)/quicklog-plugin ## the quicklog command and the auditd plugin

build-packages:
	@command -v $(firstword $(CC)) >/dev/null && $(PKG_CONFIG) --exists $(LIBRARIES) 2>/dev/null && \
		$(CC) -E -include bzlib.h -x c /dev/null >/dev/null 2>&1 || \
		scripts/need-packages $(BUILD_PACKAGES)

$(BUILD)/%.o: %.c | build-packages
	@mkdir -p $(@D)
	$(CC) $(QL_CPPFLAGS) $(CPPFLAGS) $(QL_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(foreach layer,$(LAYERS:$(BUILD)/%.a=%),$(eval $(BUILD)/$(layer).a: $(call objects,$(layer))))
$(BUILD)/verifier/verify.a: $(BUILD)/verifier/verify.o
$(LAYERS):
	@rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/quicklog: $(call objects,cli) $(LAYERS)
	$(LINK) $(QL_LIBS)

$(BUILD)/quicklog-plugin: $(call objects,auditd-plugin) $(HOST) $(COMMON)
	$(LINK) $(QL_LIBS)

clean: ## remove build/; kernel trees stay in the cache
	rm -rf $(BUILD)

help: ## this list
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' Makefile scripts/mk/*.mk | expand -t 18

include $(sort $(wildcard scripts/mk/*.mk))
-include $(wildcard $(BUILD)/*/*.d $(BUILD)/*/*/*.d $(BUILD)/*/*/*/*.d)
