"""Arguments: Spark's settings as JSON, and statements. Prints the seconds that each took, as a JSON list."""

import json
import sys
import time

from pyspark.sql import SparkSession

settings, *statements = sys.argv[1:]
session = SparkSession.builder.config(map=json.loads(settings)).getOrCreate()
jvm = session.sparkContext._gateway.proc
seconds = []
try:
    session.sparkContext.setLogLevel("ERROR")
    for statement in statements:
        began = time.perf_counter()
        session.sql(statement).collect()
        seconds.append(time.perf_counter() - began)
finally:
    session.stop()
    # Closing its input ends the JVM. Only a child that was waited for counts in this process's peak memory.
    jvm.stdin.close()
    jvm.wait()
print(json.dumps(seconds))
