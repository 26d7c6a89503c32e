"""The statistical options of training and of prediction."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Preset = Literal["default", "paper"]
Normalisation = Literal["auto", "none", "log2", "cpm", "zscore", "rank", "unit"]
UnlabelledUse = Literal["reference", "background", "ignore"]

MOST_CLASSES = 500


class MethodOptions(BaseModel):
    """How to fit. The fields are parameters of `PINComClassifier`, under the same names."""

    model_config = ConfigDict(extra="forbid")

    preset: Preset = Field("default", description="`paper`: its five members, 10 folds x 10.")
    members: list[str] | None = Field(
        None,
        min_length=1,
        max_length=32,
        description="Built-in members by name; `rf@mrna` binds one to the `mrna:` columns.",
    )
    folds: int | None = Field(None, ge=2, le=20, description="Cross-validation folds.")
    repeats: int | None = Field(None, ge=1, le=50, description="Rounds of cross-validation.")
    normalise: Normalisation = Field("auto", description="Applied to each row, here and later.")
    select_features: int | None = Field(
        None, ge=1, description="Keep this many features, chosen inside each fold."
    )
    unlabelled: UnlabelledUse = Field(
        "background",
        description="`reference`: unlabelled rows give a lower bound on precision. `background`: "
        "they are also trained as a class that is never called.",
    )
    seed: int = Field(0, ge=0, lt=2**32)


class CallOptions(BaseModel):
    """Which calls to accept, and what to return of them."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    precision: float = Field(
        0.9, gt=0, le=1, description="The share of accepted calls that must be right."
    )
    per_class: bool = Field(False, description="Keep the precision inside every predicted class.")
    accepted_only: bool = Field(False, description="Leave out the rows that were not accepted.")
    min_pin: float | None = Field(
        None, ge=0, le=1, description="Accept by a cut-off on MaxPIN. Promises no precision."
    )
    min_pic: float | None = Field(
        None, ge=0, le=1, description="Accept by a cut-off on PIC. Promises no precision."
    )
    recall: float | None = Field(
        None,
        gt=0,
        le=1,
        description="Accept by the MaxPIN cut-off that gave this recall. Promises no precision.",
    )
    runners_up: int = Field(0, ge=0, le=20, description="How many further classes to rank.")

    @property
    def uses_cutoff(self) -> bool:
        """Whether a raw score cut-off replaces `precision`."""
        return not (self.min_pin is None and self.min_pic is None and self.recall is None)

    @model_validator(mode="after")
    def _one_cutoff_on_max_pin(self) -> Self:
        if self.min_pin is not None and self.recall is not None:
            raise ValueError("min_pin and recall both set the MaxPIN cut-off: give only one")
        return self
