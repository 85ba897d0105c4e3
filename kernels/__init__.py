"""The built-in kernels: their text in templates/, and the tables and factories that fill it in."""
