"""The game's Gymnasium faces. Nothing is imported here, so that registering the IDs is cheap."""
