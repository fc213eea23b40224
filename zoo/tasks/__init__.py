"""Classes, numbers and preferences: their targets, folds, scores and calibration."""
