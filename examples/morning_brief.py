"""Has a running server write a brief each morning: the day's agenda, the weather and unread mail.

python examples/morning_brief.py http://127.0.0.1:PORT "30 7 * * 1-5" --city Oslo
python examples/morning_brief.py http://127.0.0.1:PORT --remove
"""

import argparse
import sys
from datetime import datetime
from typing import Any
from uuid import NAMESPACE_URL, uuid5

import httpx
from langgraph_sdk import get_sync_client

from staffroom import settings
from staffroom.errors import StaffroomError

# Every brief goes to this thread, so it has one address, and its crons are the ones to replace.
THREAD = str(uuid5(NAMESPACE_URL, "staffroom:morning-brief"))

REQUESTS = {
    "en": "My morning brief, please. Look up afresh today's agenda, today's weather in {city} and my unread mail. "
    "Change and send nothing.",
    "zh": "请给我今天的晨间简报。重新查询今天的日程、{city}今天的天气和我的未读邮件。不要修改或发送任何内容。",
}
HOME_CITY = {"en": "my home city", "zh": "我所在城市"}


def register(client: Any, schedule: str, request: str) -> str:
    zone = settings.zone()
    client.threads.create(thread_id=THREAD, graph_id="supervisor", if_exists="do_nothing")
    cron = client.crons.create_for_thread(
        THREAD,
        "supervisor",
        schedule=schedule,
        timezone=zone.key,
        input={"messages": [{"role": "user", "content": request}]},
        multitask_strategy="enqueue",
    )
    # The old one goes last, so a schedule that the server refuses leaves it in place.
    remove(client, keep=cron["cron_id"])
    first = datetime.fromisoformat(cron["next_run_date"]).astimezone(zone)
    return f"The next brief is due on {first:%a %Y-%m-%d at %H:%M} ({zone.key})."


def remove(client: Any, keep: str = "") -> bool:
    old = [cron["cron_id"] for cron in client.crons.search(thread_id=THREAD) if cron["cron_id"] != keep]
    for id in old:
        client.crons.delete(id)
    return bool(old)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url", help="the server's address")
    parser.add_argument("schedule", nargs="?", default="0 7 * * *", help="cron fields, in your zone (%(default)s)")
    parser.add_argument("--city", help="default: the home city that Staffroom remembers")
    parser.add_argument("--language", choices=list(REQUESTS), default="en")
    parser.add_argument("--remove", action="store_true", help="stop the briefs; those already written stay")
    options = parser.parse_intermixed_args(arguments)

    token = settings.text("STAFFROOM_TOKEN")
    headers = {"Authorization": f"Bearer {token}"} if token else None
    try:
        # api_key=None keeps a LangSmith key in the environment from being sent to this server.
        with get_sync_client(url=options.url, api_key=None, headers=headers) as client:
            if options.remove:
                print("The morning brief is removed." if remove(client) else "No morning brief is registered.")
                return
            request = REQUESTS[options.language].format(city=options.city or HOME_CITY[options.language])
            print(register(client, options.schedule, request))
    except (httpx.HTTPError, httpx.InvalidURL, StaffroomError) as error:
        sys.exit(f"{options.url}: {error}")
    print(f"Read it in Studio, on the local page, or with:\nstaffroom chat --url {options.url} --thread {THREAD}")


if __name__ == "__main__":
    main(sys.argv[1:])
