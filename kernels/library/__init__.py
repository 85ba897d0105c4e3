"""The kernels of the library suite: a few lines each, around a vendor's own code."""
