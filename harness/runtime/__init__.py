"""Devices: finding them, driving them from a child process, and launching on them."""
