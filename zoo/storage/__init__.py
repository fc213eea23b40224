"""Model files, work folders, their older formats, and exports."""
