"""The console: pages over the service."""
