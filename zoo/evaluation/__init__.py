"""Folds, scores and significance."""
