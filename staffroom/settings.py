"""Settings come from the environment or `.env`, never from a run's context, which any client can set."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from zoneinfo import ZoneInfo

from platformdirs import user_data_path

from staffroom import disk, env_file
from staffroom.errors import ServiceError

env_file.load(Path(".env"))


@dataclass(frozen=True)
class Settings:
    values: Mapping[str, str] = field(repr=False)

    def text(self, name: str, default: str = "") -> str:
        return self.values.get(name, "").strip() or default

    def number(self, name: str, default: float) -> float:
        try:
            value = float(self.text(name) or default)
        except ValueError:
            value = math.nan
        if not 0 < value < math.inf:
            raise ServiceError(f"{name} must be a number above zero, not {self.text(name)!r}.")
        return value

    def switch(self, name: str) -> bool:
        value = self.text(name, "off").lower()
        if value not in ("on", "true", "1", "yes", "off", "false", "0", "no"):
            raise ServiceError(f"{name} must be on or off, not {value!r}.")
        return value in ("on", "true", "1", "yes")

    def home(self) -> Path:
        return Path(self.text("STAFFROOM_HOME") or user_data_path("staffroom")).expanduser()

    def folder(self, name: str) -> Path:
        """A folder under the home folder, made on first use and closed to other users."""
        home = self.home().absolute()
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            (home / name).mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            unusable = ServiceError(
                f"{error.filename} cannot be used as a folder: {error.strerror}. Check STAFFROOM_HOME."
            )
            raise disk.fault(error) or unusable from None
        return home / name

    def zone(self) -> ZoneInfo:
        from tzlocal import get_localzone_name

        name = self.text("STAFFROOM_TIMEZONE") or get_localzone_name() or "UTC"
        try:
            return ZoneInfo(name)
        except KeyError, ValueError, OSError:
            raise ServiceError(
                f"STAFFROOM_TIMEZONE must be an IANA name such as Asia/Shanghai, not {name!r}."
            ) from None


PROCESS = Settings(os.environ)
text, number, switch, folder, zone = PROCESS.text, PROCESS.number, PROCESS.switch, PROCESS.folder, PROCESS.zone
home = PROCESS.home


def database_url() -> str:
    """The PostgreSQL database that processes share, if any."""
    return text("STAFFROOM_DATABASE_URL")
