# SPDX-License-Identifier: MIT
# The trusted application, for OP-TEE's development kit. `make tee-application` calls this.

BINARY := 6f3c9d52-71a4-4b8e-9c15-d0e2a7b84f63
CFG_TEE_TA_LOG_LEVEL := 0
include $(TA_DEV_KIT_DIR)/mk/ta_dev_kit.mk
