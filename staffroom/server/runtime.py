"""Which server has loaded this project: `langgraph dev`, Aegra, or a LangGraph deployment."""

import os
import sys

from staffroom.errors import ServiceError


def is_dev() -> bool:
    return os.environ.get("LANGGRAPH_RUNTIME_EDITION") == "inmem"


def is_aegra() -> bool:
    return "aegra_api" in sys.modules


def refuse_files_in_a_deployment() -> None:
    """There our SQLite files would stand in for the platform's database, and vanish with the container."""
    configured = os.environ.get("LANGGRAPH_CHECKPOINTER", "") + os.environ.get("LANGGRAPH_STORE", "")
    if "staffroom.server.storage" in configured and not is_dev() and not is_aegra():
        raise ServiceError(
            "langgraph.json keeps threads and memory in local files, which a deployment would lose. "
            "Run `staffroom init --hosted .` and deploy langgraph.hosted.json."
        )
