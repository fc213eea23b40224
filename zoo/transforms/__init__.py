"""From raw values to a model's inputs, with statistics from the training rows only."""
