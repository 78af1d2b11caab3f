"""The state folder, and audited changes to it."""
