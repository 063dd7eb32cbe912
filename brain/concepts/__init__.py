"""Episodes, their grouping into concepts, and the concept HMM."""
