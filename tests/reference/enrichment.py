# SPDX-License-Identifier: MIT
"""How auditd shows the socket addresses that it takes for text: raw, with their line feeds."""

UNIX, AX25, X25 = 1, 3, 9
RECORD_MAX = 8969  # auditd cuts a record to this, with its enrichment


def field(family: int, name: bytes, byte_order: str = "little") -> bytes:
    """The signed field."""
    first, second = (family, 0) if byte_order == "little" else (0, family)
    return b"saddr=" + (bytes([first, second]) + name).hex().upper().encode()


def shown(family: int, name: bytes, path_max: int = 108) -> bytes:
    """The field that auditd adds for it."""
    if family == UNIX:
        path = name.removeprefix(b"\0").split(b"\0")[0][:path_max]
        return b"SADDR={ saddr_fam=local path=" + path + b" }"
    if family == AX25:
        return (b"SADDR={ saddr_fam=ax25 call=" + name.ljust(7, b"\0")[:7] + b" }").split(b"\0")[0]
    return b"SADDR={ saddr_fam=x25 laddr=" + name.split(b"\0")[0][:15] + b" }"
