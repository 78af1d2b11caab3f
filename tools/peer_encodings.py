"""Run by face_recognition's own Python: reads a JSON list of photos, and prints each one's encoding or null."""

import json
import math
import sys

import face_recognition


def encoding(path: str) -> list[float] | None:
    """Of the face nearest the centre, with every setting at its default."""
    image = face_recognition.load_image_file(path)
    boxes = face_recognition.face_locations(image)
    if not boxes:
        return None
    central = min(boxes, key=lambda box: math.dist((box[0] + box[2], box[1] + box[3]), image.shape[:2]))
    return list(face_recognition.face_encodings(image, [central])[0])


if __name__ == "__main__":
    json.dump([encoding(path) for path in json.load(sys.stdin)], sys.stdout)
