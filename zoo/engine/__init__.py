"""The CPU kernel's bridge, and every use of a library's private names."""
