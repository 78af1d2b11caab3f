"""From photos, clips, the camera and spreadsheets to enrolled people."""
