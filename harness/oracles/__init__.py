"""What a kernel should compute, in NumPy, on logical lanes and matrices."""

__all__: list[str] = []
