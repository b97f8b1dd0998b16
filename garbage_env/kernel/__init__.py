"""Compiled code over flat arrays. The rules of the game live here and nowhere else.

The kernel is internal and trusts its input: a bad index would corrupt the next game's row, so
callers check actions, snapshots and dtypes first.
"""
