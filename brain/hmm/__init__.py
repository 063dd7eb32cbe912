"""Hidden Markov models that learn online."""
