"""The standard reconstruction, as building blocks for sequences.

Identical instances are merged, so a block may be called wherever its result is wanted.
"""
