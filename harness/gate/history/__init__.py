"""What became of each case over a series of runs. docs/gating.md has the rules."""
