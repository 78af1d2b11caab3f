"""A Raspberry Pi camera module, through picamera2."""

from edge.devices.camera import CameraError, Pixels


class PiCamera:
    def __init__(self, size: tuple[int, int], stall_s: float) -> None:
        self._stall_s = stall_s
        try:
            from picamera2 import Picamera2
        except (ImportError, ValueError) as error:  # ValueError: it was built for another numpy
            raise CameraError(
                f"cannot use the Pi camera ({error}); install apt's python3-picamera2 as in docs/install.md, "
                "or choose another source"
            ) from error
        try:
            self._camera = Picamera2()
        except (RuntimeError, IndexError, OSError) as error:
            raise CameraError(f"no Pi camera found ({error}); check the cable, and `rpicam-hello`") from error
        try:
            # "BGR888" gives the bytes R, G, B. The video configuration keeps exposures under 33 ms.
            main = {"size": size, "format": "BGR888"}
            self._camera.configure(self._camera.create_video_configuration(main, buffer_count=3, queue=False))
            self._camera.start()
        except (RuntimeError, OSError) as error:
            self._camera.close()
            raise CameraError(f"cannot start the Pi camera at {size[0]} x {size[1]}: {error}") from error

    def read(self) -> Pixels:
        try:
            # Without `wait`, a sensor that goes quiet would block this for ever.
            image: Pixels = self._camera.capture_array("main", wait=self._stall_s)
        except TimeoutError as error:
            raise CameraError("the Pi camera stopped sending frames") from error
        return image

    def close(self) -> None:
        self._camera.cancel_all_and_flush()  # closing would wait behind a capture that timed out
        self._camera.close()
