"""An ordinary NumPy program. It prints how many threads really worked, whenever that changes."""

import time

import numpy

from activity import busy_threads

matrix, last = numpy.ones((160, 160)), None
while True:
    busy = busy_threads(lambda: matrix @ matrix)
    if busy != last:
        print(last := busy, flush=True)
    time.sleep(1)
