"""Classify genes, tumours and cells from expression data at the precision you ask for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pincom.client import Client
    from pincom.ensemble.classifier import PINComClassifier
    from pincom.evaluation.double import double_cross_validate
    from pincom.report.notebook import plot_curves
    from pincom.training.saving import save_classifier

__all__ = ["Client", "PINComClassifier", "double_cross_validate", "plot_curves", "save_classifier"]

# Loaded on first use, so that the command line and the client start without scikit-learn.
_HOMES = {
    "Client": "pincom.client",
    "PINComClassifier": "pincom.ensemble.classifier",
    "double_cross_validate": "pincom.evaluation.double",
    "plot_curves": "pincom.report.notebook",
    "save_classifier": "pincom.training.saving",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pincom' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
