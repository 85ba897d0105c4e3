"""Device sessions, guarded launches, comparisons and triage."""
