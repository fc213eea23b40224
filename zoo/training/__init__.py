"""The one trainer, its batches, and what a fit leaves behind."""
