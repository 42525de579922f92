# SPDX-License-Identifier: MIT
"""Honest logs of every kind, ways to change them, and what a reader of the files then sees."""
