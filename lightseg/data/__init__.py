"""From archives and folders to a split, memory-mapped cache."""
