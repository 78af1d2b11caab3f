"""The running terminal: its wiring, its threads and its health."""
