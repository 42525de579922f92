/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The requests on the signer's "recorder" file: see Documentation/ABI/testing/securityfs-quicklog. */
#ifndef QL_CORE_RECORDER_H
#define QL_CORE_RECORDER_H

#include <linux/ioctl.h>

#define QL_RECORDER_ATTACH _IO('q', 0x40)
#define QL_RECORDER_LEAVE _IO('q', 0x41)

#endif
