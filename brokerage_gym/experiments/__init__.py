"""Many evaluations: sweeps and their folders, the suites and their scores, and the theorems."""
