"""The kernels of the instructions suite, and its tables of PTX instructions."""
