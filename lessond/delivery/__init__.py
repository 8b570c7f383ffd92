"""Getting approved rules and edits into the files that agents load."""
