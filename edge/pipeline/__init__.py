"""From frames to tracked, recognised faces."""
