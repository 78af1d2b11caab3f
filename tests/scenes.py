"""Frames composed from sample faces, and a network camera that sends them."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np

from edge.vision.photos import read_photo
from tools.puppet import in_room, pasted, swaying


def scene(*placed, size=(640, 480), background=None):
    """Each face is (photo, x, y, scale), and hides those before it."""
    image = np.full((size[1], size[0], 3), 70, np.uint8) if background is None else background
    for photo, x, y, scale in placed:
        image = pasted(image, read_photo(photo).image, x, y, scale)
    return image


def alive(photo):
    """Frames in which a head moves before a room."""
    return in_room(swaying(read_photo(photo).image))


def portrait(photo):
    return scene((photo, 228, 128, 2))


def save(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), image[..., ::-1])
    return path


class NetworkCamera:
    """MJPEG on loopback. `image` can be changed, to a list to loop; `mode` is "sending", "frozen" or "down"."""

    def __init__(self, fps=30):
        self.image, self.mode = scene(), "sending"
        camera = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if camera.mode == "down":
                    return
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                with suppress(OSError):
                    while camera.mode != "down":
                        if camera.mode == "sending":
                            shown = camera.image
                            image = shown[int(8 * time.monotonic()) % len(shown)] if isinstance(shown, list) else shown
                            jpeg = cv2.imencode(".jpg", image[..., ::-1])[1].tobytes()
                            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                            self.wfile.write(head.encode() + jpeg + b"\r\n")
                        time.sleep(1 / fps)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/video"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.mode = "down"
        self._server.shutdown()
        self._server.server_close()
