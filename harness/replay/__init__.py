"""Replay folders: one failed launch, in a form that a vendor can run without Lanewise."""
