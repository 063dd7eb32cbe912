"""A sense of temperature, fed one reading in °C a line: thermometer | python own_sense.py [HOST:PORT]

Each lesson binds the state of that moment to its concept, so that heat comes to mean the teapot.
"""

import sys
from bisect import bisect

from toddle import Client

with Client(*sys.argv[1:]) as client:
    for line in sys.stdin:
        state = bisect([15, 35], float(line))  # Cold, mild or hot. An HMM's posterior would do as well.
        client.sense("temperature", {state: 1.0})
