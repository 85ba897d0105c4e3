"""Judging what a launch returned."""
