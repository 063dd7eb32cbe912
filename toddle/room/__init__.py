"""A simulated room: rendered toys, and a teacher with a synthetic voice who names them."""
