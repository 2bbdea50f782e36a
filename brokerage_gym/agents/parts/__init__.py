"""Data structures that algorithms share. Nothing here sees a market or a reward."""
