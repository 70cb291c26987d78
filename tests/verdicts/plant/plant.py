"""As plant.h. The default clock leaves out waits for the GIL, during which other threads work."""

import os
import time

SHARE = float(os.environ.get("PLANT", 0))
START_S = time.monotonic()
added_s = 0.0


def plant(call, clock=time.thread_time):
    global added_s
    result = call()
    while added_s < SHARE * (time.monotonic() - START_S - added_s):
        began_s = clock()
        call()
        added_s += clock() - began_s
    return result
