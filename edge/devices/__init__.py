"""Thin adapters for cameras, the MQTT broker and systemd."""
