"""Exports that include the preprocessing. The only part that is written in TensorFlow itself."""
