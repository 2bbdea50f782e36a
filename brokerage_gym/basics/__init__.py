"""What every layer needs: argument checks, random streams, files and the use of Numba."""
