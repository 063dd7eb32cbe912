"""Lists and tries a robot's devices and its link. It needs only what the daemon needs."""
