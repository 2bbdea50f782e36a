"""Playing one entrant over many runs, and what can be said of the result."""
