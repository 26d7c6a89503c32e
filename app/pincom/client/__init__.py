"""Talk to a pincom server from Python."""

from pincom.client.client import Client

__all__ = ["Client"]
