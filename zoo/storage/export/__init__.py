"""Exports that include the preprocessing."""
