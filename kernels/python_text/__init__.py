"""The text of the python suite's kernels. Lanewise reads these files, and only a device's worker runs them.

Each public function takes a case's parameters, and returns its kernel.
"""
