"""What a run leaves behind: records, waivers, the results file and the summary."""
