"""Run by a peer's own Python, on arrays in a file. For each line that it reads, it prints the seconds of CPU
that one item took on average, so that it can take turns with Lassogate.

python peer.py JOB ARRAYS.npz
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

Job = Callable[[Any], Any]


def spams_job(arrays: Any) -> Job:
    import spams

    atoms, penalty, positive = arrays["atoms"], float(arrays["penalty"]), bool(arrays["positive"])
    gram = np.asfortranarray(atoms @ atoms.T)

    def solve(y: Any) -> Any:
        return spams.lasso(y[:, None], Q=gram, q=atoms @ y[:, None], lambda1=penalty, pos=positive, numThreads=1)

    np.save(sys.argv[2] + ".codes.npy", [solve(y).toarray().ravel() for y in arrays["items"]])
    return solve


def lars_path_job(arrays: Any) -> Job:
    from sklearn.linear_model import lars_path

    atoms, positive = arrays["atoms"], bool(arrays["positive"])
    gram, alpha = atoms @ atoms.T, float(arrays["penalty"]) / atoms.shape[1]
    more = {"method": "lasso", "positive": positive, "return_path": False}
    return lambda y: lars_path(atoms.T, y, Gram=gram, alpha_min=alpha, **more)


def mediapipe_job(_arrays: Any) -> Job:
    from mediapipe.python.solutions.face_mesh import FaceMesh

    process: Job = FaceMesh().process  # video mode, one face
    return process


if __name__ == "__main__":
    given = dict(np.load(sys.argv[2]))
    job = globals()[f"{sys.argv[1]}_job"](given)
    job(given["items"][0])
    print(0, flush=True)
    for _ in sys.stdin:
        started = time.process_time()
        for item in given["items"]:
            job(item)
        print((time.process_time() - started) / len(given["items"]), flush=True)
