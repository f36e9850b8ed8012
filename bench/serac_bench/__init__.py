"""Serac's benchmarks. `bench/run` starts them, and docs/performance.md gives the method."""
