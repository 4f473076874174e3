"""Repeats one of tests/programs/workloads.py, and prints the time after each step."""

import os
import sys
import time

import workloads

step = getattr(workloads, sys.argv[1])()
while True:
    step()
    os.write(1, b"%f\n" % time.monotonic())  # whole, so that the reader never sees half a line
