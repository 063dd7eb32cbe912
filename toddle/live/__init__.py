"""Workers and robots on the real bus: their processes, and the scripts that drive them."""
