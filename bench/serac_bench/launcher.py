"""Runs its arguments as a command, and ends standard error with the command's seconds and peak bytes.

A child's peak memory starts at its parent's, so the parent must be a process as small as this one.
"""

import os
import sys
import time

began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
seconds = time.perf_counter() - began
print(f"\n{seconds} {usage.ru_maxrss * (1 if sys.platform == 'darwin' else 1024)}", file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
