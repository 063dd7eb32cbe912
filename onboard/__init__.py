"""The robot's daemon and its devices."""
