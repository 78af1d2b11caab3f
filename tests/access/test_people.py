import pytest

from edge.access.people import clean_name
from edge.errors import UsageError


def test_accents_typed_either_way_are_one_name():
    assert clean_name(" Zoe\u0308 ") == "Zo\u00eb"


@pytest.mark.parametrize("text", ["", "  ", "a\nb", "a\x00", "\x1b[2J", "\udcff", "x" * 201])
def test_what_cannot_be_shown_is_no_name(text):
    with pytest.raises(UsageError):
        clean_name(text)
