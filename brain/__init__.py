"""Learners and workers. Nothing here has a socket, a thread or a clock."""
