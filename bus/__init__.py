"""The hub and the connections to it."""
