import gc

import psutil

from edge.gallery.memory import load_kernel_lightly
from edge.vision.mesh import Mesh


def test_no_model_is_collected_between_listing_the_mapped_pages_and_releasing_them(monkeypatch):
    listing, collecting = psutil.Process.memory_maps, []

    def watched(process, grouped):
        for region in listing(process, grouped):
            collecting.append(gc.isenabled())
            yield region

    garbage = [Mesh()]
    garbage.append(garbage)
    del garbage
    monkeypatch.setattr(psutil.Process, "memory_maps", watched)
    load_kernel_lightly()
    assert collecting and not any(collecting) and gc.isenabled()
