"""State folders in the formats of earlier releases."""

from contextlib import contextmanager

import pytest

from edge.store.migrations import MIGRATIONS


@contextmanager
def with_migrations(migrations):
    with pytest.MonkeyPatch.context() as patch:
        for module in ("edge.site.state", "edge.store.store"):
            patch.setattr(f"{module}.MIGRATIONS", migrations)
        yield


def as_released(store_format):
    return with_migrations(MIGRATIONS[:store_format])
