# SPDX-License-Identifier: MIT
# `make` builds the programs; `make help` lists the other targets, which live in mk/.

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
LIBRARIES := libcrypto audit libarchive jansson
QL_LIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES))

BUILD_PACKAGES := gcc libc6-dev pkgconf libssl-dev libaudit-dev libarchive-dev libjansson-dev

objects = $(patsubst %.c,$(BUILD)/%.o,$(sort $(wildcard $(addsuffix /*.c,$(1)) $(addsuffix /*/*.c,$(1)))))
INTERNAL := $(BUILD)/internal.a
LINK = $(CC) $(QL_LDFLAGS) $(LDFLAGS) -o $@ $(filter %.o %.a,$^)

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean help build-packages

all: $(BUILD)/quicklog $(BUILD)/quicklog-plugin ## the quicklog command and the auditd plugin

build-packages:
	@command -v $(firstword $(CC)) >/dev/null && $(PKG_CONFIG) --exists $(LIBRARIES) 2>/dev/null || \
		scripts/need-packages $(BUILD_PACKAGES)

$(BUILD)/%.o: %.c | build-packages
	@mkdir -p $(@D)
	$(CC) $(QL_CPPFLAGS) $(CPPFLAGS) $(QL_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(INTERNAL): $(call objects,core host verifier)
	@rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/quicklog: $(call objects,cli fleet) $(INTERNAL)
	$(LINK) $(QL_LIBS)

$(BUILD)/quicklog-plugin: $(call objects,auditd-plugin) $(INTERNAL)
	$(LINK) $(QL_LIBS)

clean: ## remove build/; kernel trees stay in the cache
	rm -rf $(BUILD)

help: ## this list
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' Makefile mk/*.mk | expand -t 18

include $(sort $(wildcard mk/*.mk))
-include $(wildcard $(BUILD)/*/*.d $(BUILD)/*/*/*.d)
