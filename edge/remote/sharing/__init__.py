"""One roster at many doors: its owner publishes it through the broker, and the others follow."""
