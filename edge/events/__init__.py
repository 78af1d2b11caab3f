"""Recording events, and delivering them to the broker."""
