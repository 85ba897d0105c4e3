"""Runs on several pytest-xdist workers, machines or shards."""
