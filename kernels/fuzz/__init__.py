"""Small programs: their form, meaning, text and kernels, and how to make random ones and smaller ones."""
