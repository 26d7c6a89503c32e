"""The environment as one typed object, built at the entry point and passed down."""

import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from pincom.errors import InputError

MIB = 2**20

_OWN_PATH = re.compile(r"/(v1|v2|docs|static|metrics|healthz|readyz)(/|$)")


class Settings(BaseSettings):
    """Each field is read from `PINCOM_<FIELD>`; docs/settings.md explains them."""

    model_config = SettingsConfigDict(
        env_prefix="PINCOM_", env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )

    home: Path = Path("models")
    database_url: str | None = Field(None, repr=False)
    store_url: str | None = None
    dask_address: str | None = None

    require_key: bool = False
    max_body_bytes: int = Field(64 * MIB, ge=1)
    max_upload_bytes: int = Field(4096 * MIB, ge=1)
    max_request_rows: int = Field(20_000, ge=1)
    max_queued_jobs: int = Field(100, ge=1)
    max_kept_uploads: int = Field(500, ge=1)
    idle_seconds: int = Field(75, ge=1)

    path_prefix: str = ""
    max_loaded_models: int = Field(16, ge=1)
    refresh_seconds: float = Field(0.5, gt=0)

    job_slots: int = Field(2, ge=1)
    job_attempts: int = Field(3, ge=1)
    job_lease_seconds: float = Field(15, ge=1)
    job_timeout_hours: float = Field(24, gt=0)
    job_retention_days: float = Field(30, gt=0)

    shutdown_seconds: int = Field(20, ge=0)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @property
    def job_retention_seconds(self) -> float:
        return self.job_retention_days * 86400

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("path_prefix")
    @classmethod
    def _plain_path(cls, prefix: str) -> str:
        prefix = f"/{prefix.strip('/')}".rstrip("/")
        if not re.fullmatch(r"(/\w[\w.~-]*)*", prefix, re.ASCII):
            raise ValueError("give a path such as /pincom")
        # With or without the prefix, a request must mean one route.
        if _OWN_PATH.match(prefix):
            raise ValueError("it starts like a route of pincom's own")
        return prefix

    @field_validator("log_level", mode="before")
    @classmethod
    def _any_case(cls, level: str) -> str:
        return level.lower()


def load_settings() -> Settings:
    _check_spelling()
    try:
        return Settings()
    except ValidationError as error:
        faults = "; ".join(
            f"PINCOM_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors()
        )
        raise InputError(f"{faults}. Correct or unset it.", "bad_setting") from None


def _check_spelling() -> None:
    """PINCOM_REQUIRE_KEYS must not leave a server open.

    Names that are like no setting pass, as Kubernetes makes up some for a service named pincom.
    """
    for variable, value in os.environ.items():
        name = variable.lower().removeprefix("pincom_")
        if not value or name == variable.lower() or name in Settings.model_fields:
            continue
        if meant := get_close_matches(name, Settings.model_fields, 1, cutoff=0.85):
            raise InputError(
                f"{variable} is not a setting. Name it PINCOM_{meant[0].upper()}, or unset it.",
                "bad_setting",
            )
