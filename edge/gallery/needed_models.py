"""Which models a choice of channels needs."""

from collections.abc import Iterable

from edge.recognition.settings import ChannelSettings
from edge.vision import models


def models_for(channels: Iterable[ChannelSettings]) -> list[str]:
    needs_sface = any(channel.feature == "learned" and not channel.network for channel in channels)
    return [*models.LANDMARK_MODELS, models.SFACE] if needs_sface else list(models.LANDMARK_MODELS)
