"""People and the events about them. Pure: the clock is an argument."""
