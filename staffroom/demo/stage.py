"""A temporary home with sample data, and settings that reach nothing but the demo's own server."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from email.message import EmailMessage
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from staffroom import settings
from staffroom.demo.replay import days
from staffroom.demo.server import sample_server
from staffroom.desk import desk
from staffroom.services import mail

SAMPLES = tomllib.loads(Path(__file__).with_name("samples.toml").read_text(encoding="utf-8"))
_OWN = ("STAFFROOM_", "DEEPSEEK_", "TAVILY_", "OPEN_METEO_", "LANGSMITH_", "LANGCHAIN_", "DATABASE_URL")


@contextmanager
def stage() -> Iterator[Path]:
    with TemporaryDirectory(prefix="staffroom-demo-") as name, sample_server(SAMPLES) as url:
        folder = Path(name)
        own = {key: value for key, value in os.environ.items() if not key.startswith(_OWN)} | {
            "STAFFROOM_HOME": str(folder / "home"),
            "STAFFROOM_TIMEZONE": "Asia/Shanghai",
            "STAFFROOM_EMAIL": "you@example.com",
            "STAFFROOM_TAVILY_URL": url,
            "STAFFROOM_WEATHER_URL": url,
            "DEEPSEEK_API_BASE": url,
            "DEEPSEEK_API_KEY": "demo",
            "PYTHON_DOTENV_DISABLED": "1",
            # The page's Settings work in the demo too.
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
            "LANGGRAPH_CLI_NO_ANALYTICS": "1",
            "LANGGRAPH_NO_VERSION_CHECK": "true",
            "no_proxy": "127.0.0.1,localhost",
        }
        with patch.dict(os.environ, own, clear=True):
            today = desk().now().date()
            _fill(folder, days(today) | {"today": today})
            yield folder


def _fill(folder: Path, dates: dict[str, date]) -> None:
    events = "".join(
        f"BEGIN:VEVENT\nUID:sample-{number}\nSUMMARY:{title}\n"
        f"DTSTART:{dates[day]:%Y%m%d}T{start}00\nDTEND:{dates[day]:%Y%m%d}T{end}00\nEND:VEVENT\n"
        for number, (day, start, end, title) in enumerate(SAMPLES["events"])
    )
    # An import would name the file by its content, and the events' ids, which the recordings use, follow the name.
    text = f"BEGIN:VCALENDAR\nVERSION:2.0\n{events}END:VCALENDAR\n"
    (settings.folder("calendar") / "sample.ics").write_text(text, encoding="utf-8")
    for number, sample in enumerate(SAMPLES["mails"]):
        (folder / "sample.eml").write_bytes(as_message(sample, number))
        mail.import_file(folder / "sample.eml")


def as_message(sample: dict[str, str], id: int | str) -> bytes:
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = sample["from"], "you@example.com", sample["subject"]
    message["Date"], message["Message-ID"] = sample.get("date") or desk().now(), f"<sample-{id}@example.com>"
    message.set_content(sample["body"])
    return bytes(message)
