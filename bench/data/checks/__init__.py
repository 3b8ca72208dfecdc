"""What in a loaded data set would spoil a result (`hazards`), or only surprise (`survey`)."""
