"""Classify genes, tumours and cells from expression data at the precision you ask for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pincom.client import Client
    from pincom.library.classifier import PINComClassifier
    from pincom.library.plots import plot_curves
    from pincom.library.saving import save_classifier
    from pincom.library.validation import double_cross_validate

__all__ = ["Client", "PINComClassifier", "double_cross_validate", "plot_curves", "save_classifier"]

# Loaded on first use, so that the command line and the client start without scikit-learn.
_HOMES = {
    "Client": "pincom.client",
    "PINComClassifier": "pincom.library.classifier",
    "double_cross_validate": "pincom.library.validation",
    "plot_curves": "pincom.library.plots",
    "save_classifier": "pincom.library.saving",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pincom' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
