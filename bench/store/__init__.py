"""Records, the results folders that hold them, and merging."""
