"""What training hands over to become a version, and the manifest that describes it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from pincom.arrays import Floats
from pincom.schemas.card import ModelCard
from pincom.schemas.options import FeatureRecipe

if TYPE_CHECKING:
    from pincom.scoring.scorer import Scorer

FORMAT = 1


@dataclass(frozen=True)
class VersionContent:
    scorer: Scorer
    card: ModelCard
    options: dict[str, Any]
    """The training options, ready for JSON, with the seed."""
    example: Floats
    """A typical raw row that is no training row: callers with a predict key may see it."""
    held_out: Any
    training_data: Any
    """These two are states: nested dicts, lists, scalars and arrays."""
    estimators: dict[str, Any]
    recipe: FeatureRecipe = field(default_factory=FeatureRecipe)
    template: Any = None
    """The unfitted estimator, where the options alone cannot rebuild it."""


class Manifest(BaseModel):
    format: int
    options: dict[str, Any]
    libraries: dict[str, str]
    features: list[str]
    classes: list[str]
    members: list[str]
    example: list[float | None]
    checksums: dict[str, str]
    """SHA-256 of each other file of the artifact, by name."""
