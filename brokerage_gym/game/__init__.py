"""The rule of trade, the feedback models and a batch of games. Nothing here knows of agents."""
