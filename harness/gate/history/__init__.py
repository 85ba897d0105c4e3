"""What became of each case over a series of runs. docs/history.md has the rules."""
