"""Card numbers and PINs."""

import re

from edge.errors import UsageError


def clean_card(text: str) -> str:
    """Readers differ in case and separators. Leading zeros count. The number is never put in a message."""
    number = re.sub(r"[\s:-]", "", text)
    if not re.fullmatch(r"[0-9A-Za-z]{4,64}", number):
        raise UsageError("a card number or PIN has 4 to 64 digits or letters")
    return number.upper()
