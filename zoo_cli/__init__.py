"""The `zoo` command: argument handling and printing only."""
