"""The message by which Home Assistant discovers a terminal."""

import json
from collections.abc import Collection
from typing import Any

from edge import __version__
from edge.access.events import ALARMS, DECISIONS, VERDICTS, EventType
from edge.devices.mqtt import topic_of

Component = dict[str, Any]

# Each key of `door/state`: its entity's name, and device class.
_DOOR_SENSORS = {
    "released": ("Lock", "lock"),
    "open": ("Door", "door"),
    "forced_open": ("Forced open", "problem"),
    "held_open": ("Held open", "problem"),
    "tamper": ("Tamper", "tamper"),
    "fire": ("Fire signal", "safety"),
    "locked_down": ("Lock-down", None),
}
_HEALTH_SENSORS = {
    "fps": ("Frame rate", "fps"),
    "latency_ms": ("Latency", "ms"),
    "memory_mb": ("Memory", "MB"),
    "people": ("People enrolled", None),
    "backlog": ("Undelivered events", None),
}
_HEALTH_PROBLEMS = {"camera": "Camera", "log": "Event log", "clock": "Clock"}


def discovery_topic(prefix: str, device: str) -> str:
    return f"{prefix}/device/lassogate-{device}/config"


def discovery_message(device: str, door_keys: Collection[str], snapshots: bool) -> str:
    """`door_keys` are those of `door/state` that this terminal has a source for: none, without a door."""
    components = {
        "sighting": _events("Sighting", "event", VERDICTS),
        "alarm": _events("Alarm", "alarm", ALARMS),
        **{key: _health_sensor(key, *details) for key, details in _HEALTH_SENSORS.items()},
        **{key: _health_problem(key, name) for key, name in _HEALTH_PROBLEMS.items()},
        **{key: _door_sensor(key, *_DOOR_SENSORS[key]) for key in door_keys},
    }
    if door_keys:
        components["access"] = _events("Access", "event", DECISIONS)
        components["prompt"] = _sensor("sensor", "Prompt", "prompt", "{{ value_json.prompt }}")
    if snapshots:
        components["snapshot"] = {"platform": "image", "name": "Snapshot", "image_topic": "snapshot"}
    slug = device.lower().replace("-", "_")
    for key, component in components.items():
        component |= {name: topic_of(device, value) for name, value in component.items() if name.endswith("_topic")}
        component["unique_id"] = f"lassogate-{device}-{key}"
        component["default_entity_id"] = f"{component['platform']}.{slug}_{key}"
    return json.dumps(
        {
            "device": {
                "identifiers": [f"lassogate-{device}"],
                "name": device,
                "model": "Lassogate",
                "sw_version": __version__,
            },
            "origin": {"name": "Lassogate", "sw_version": __version__},
            "availability_topic": topic_of(device, "availability"),
            "components": components,
        }
    )


def _sensor(platform: str, name: str, topic: str, template: str, **more: str | None) -> Component:
    component = {"platform": platform, "name": name, "state_topic": topic, "value_template": template}
    return component | {key: value for key, value in more.items() if value}


def _events(name: str, topic: str, types: Collection[EventType]) -> Component:
    """A template that gives nothing makes Home Assistant pass over a message."""
    wanted = sorted(map(str, types))
    template = f"{{{{ value if value_json.event_type in {wanted} else '' }}}}"
    return _sensor("event", name, topic, template) | {"event_types": wanted}


def _door_sensor(key: str, name: str, device_class: str | None) -> Component:
    template = f"{{{{ 'ON' if value_json.{key} else 'OFF' }}}}"
    return _sensor("binary_sensor", name, "door/state", template, device_class=device_class)


def _health_sensor(key: str, name: str, unit: str | None) -> Component:
    more = {"unit_of_measurement": unit, "state_class": "measurement", "entity_category": "diagnostic"}
    return _sensor("sensor", name, "status", f"{{{{ value_json.{key} }}}}", **more)


def _health_problem(key: str, name: str) -> Component:
    template = f"{{{{ 'OFF' if value_json.{key} == 'ok' else 'ON' }}}}"
    return _sensor("binary_sensor", name, "status", template, device_class="problem", entity_category="diagnostic")
