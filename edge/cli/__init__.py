"""The command line. Each command imports the service when it runs, so that `--help` answers at once."""
