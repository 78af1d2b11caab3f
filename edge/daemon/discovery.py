"""Offers the terminal to Home Assistant."""

from edge.config.settings import Config
from edge.devices.home_assistant import discovery_message, discovery_topic
from edge.devices.mqtt import Listener
from edge.events.transient import TransientMessages

_STATE_KEYS = {"contact": ("open", "forced_open", "held_open"), "tamper": ("tamper",), "fire": ("fire",)}


def offer_to_home_assistant(config: Config, messages: TransientMessages) -> dict[str, Listener]:
    """Returns the listener that repeats the offer whenever Home Assistant has restarted."""
    settings, state_keys = config.home_assistant, []
    if config.door:
        state_keys = ["released", "locked_down"]
        state_keys += [key for switch in config.door.switches for key in _STATE_KEYS.get(switch, ())]
    offer = discovery_message(config.device, state_keys, settings.snapshots)
    messages.retain(discovery_topic(settings.prefix, config.device), offer)

    def on_status(status: bytes, retained: bool) -> None:
        if status == b"online" and not retained:
            messages.repeat_retained()

    return {f"{settings.prefix}/status": on_status}
