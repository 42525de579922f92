# SPDX-License-Identifier: MIT
"""A signer written from the specification alone. It shares no code with the product.

It is a test oracle: it keeps every secret, erases nothing and does not run in constant time.
"""
