"""Triggers a sample of any size in constant memory, for `rossi report` and `rossi tune`.

A sample is cut into parts. A worker pipes a part from the simulator or from files through the
trigger, and keeps only counts. Counts add exactly, so the cuts between parts leave no trace.
"""
