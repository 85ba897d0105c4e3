"""Seeded inputs for the built-in kernels."""
