"""Containers for sequences and pairs, and the readers that fill them."""
