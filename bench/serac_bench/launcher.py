"""Runs its arguments as a command, and ends standard error with the command's seconds, peak bytes and CPU seconds.

A child's peak memory starts at its parent's, so the parent must be a process as small as this one.
"""

import os
import sys
import time

began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
seconds = time.perf_counter() - began
peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(f"\n{seconds} {peak_bytes} {usage.ru_utime + usage.ru_stime}", file=sys.stderr)
code = os.waitstatus_to_exitcode(status)
# As a shell reports a signal.
sys.exit(code if code >= 0 else 128 - code)
