"""Jobs over many photos: enrolling from folders and tables, and grouping an archive."""
