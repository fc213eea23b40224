"""Cutting long recordings into windows."""
