"""From a name, a file or a model to one frozen entrant, and the model files' formats."""
