"""Classify genes, tumours and cells from expression data at the precision you ask for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pincom.ensemble.classifier import PINComClassifier

__all__ = ["PINComClassifier"]

# Loaded on first use, so that the command line starts without scikit-learn.
_HOMES = {"PINComClassifier": "pincom.ensemble.classifier"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pincom' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
