"""Sweeps of PTX instructions at edge values, alone and in pairs, with hundreds of probes in one kernel."""
