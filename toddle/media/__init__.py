"""Turns people's files into what a robot's camera and microphone would give.

Import each reader where it is needed: their libraries are slow to load.
"""
