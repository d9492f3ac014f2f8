"""Finding, from the data alone, the columns that were computed from other columns of a model."""
