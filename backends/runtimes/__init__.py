"""A file for each way to load and launch, and what they share."""
