"""From pixels to aligned faces: models, detection, landmarks, tracking, alignment and quality."""
