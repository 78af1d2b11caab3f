"""From an aligned face to a vector: one file to each method."""
