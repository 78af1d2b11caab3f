"""Loading the enrolled faces within the memory budget."""
