"""Typed messages, the topic table and the codec."""
