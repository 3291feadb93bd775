"""Benchmarks that drive a built `longhaul` from outside. Linux only."""
