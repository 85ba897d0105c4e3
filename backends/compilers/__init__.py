"""A file for each compiler stage, and what they share."""
