"""From the cells of a table to plain arrays."""
