"""The workers, each a plain object that a runner drives."""
