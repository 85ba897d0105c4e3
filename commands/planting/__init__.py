"""Plants faults in the suites' kernels, to show that the suites' own checks can fail."""
