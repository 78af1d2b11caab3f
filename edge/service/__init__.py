"""Configuration, enrolment, evaluation and the daemon: wires the other packages together."""
