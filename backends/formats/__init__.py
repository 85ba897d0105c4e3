"""Readers of machine code."""
