"""Recordings of the bus, in MCAP."""
