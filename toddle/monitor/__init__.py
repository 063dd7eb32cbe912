"""Monitors: a web page, a terminal view and Prometheus metrics, all drawn from one `Observer`."""
