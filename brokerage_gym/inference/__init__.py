"""What can be inferred about a market from observations alone. Nothing here sees a market or a reward."""
