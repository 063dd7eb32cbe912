"""Bodies on a serial port. Nothing here imports NumPy, so that the motor process starts quickly."""
