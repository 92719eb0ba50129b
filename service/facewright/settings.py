"""Every setting, defined once. Each is a flag and a FACEWRIGHT_* variable."""

from pathlib import Path
from typing import Literal

from platformdirs import user_data_path
from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from facewright.defaults import Device
from facewright.runtime.cores import usable_cores


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FACEWRIGHT_", env_ignore_empty=True, frozen=True)

    host: str = Field("127.0.0.1", min_length=1, description="address to listen on")
    port: int = Field(8000, ge=0, le=65535, description="port to listen on; 0 picks a free one")
    data_dir: Path = Field(
        # Not worked out sooner: a service's user may have no home.
        default_factory=lambda: user_data_path("facewright", appauthor=False),
        description="folder for the galleries, by default in the user's data folder",
    )
    database_url: SecretStr | None = Field(
        None, description="a PostgreSQL database that holds the galleries instead"
    )
    device: Device = Field("auto", description="auto, cpu or cuda")
    weights: Path | None = Field(
        None, description="folder of exported models that replace the bundled ones"
    )
    threads: int = Field(
        1, ge=1, description="threads for one model call; requests also run side by side"
    )
    workers: int = Field(
        1, ge=1, description="processes, each with its own models; for a host with many cores"
    )
    log: Literal["text", "json"] = Field(
        "text", description="text, or json: lines for a collector, with one for each request"
    )
    max_requests: int = Field(
        64 * usable_cores(), ge=1, description="requests in progress or waiting; more get 503"
    )
    decoding_megabytes: int = Field(
        max(1024, 192 * usable_cores()), ge=1, description="memory for all photos being decoded"
    )
