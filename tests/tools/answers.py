"""Model-written, model-labelled answers of every agent. People and companies are made up.

A figure in ⟦⟧ is wrong and must be caught. Every other figure must pass.
"""

import json
import re
import tomllib
from pathlib import Path

from staffroom.services.figures import unsupported


def inbox(count, unread):
    mails = [
        {"id": f"m{n}f3a", "subject": "News", "date": f"2027-01-04T08:{n:02}:00+00:00", "unread": n < unread}
        for n in range(count)
    ]
    return json.dumps({"emails": mails}, separators=(",", ":"))


def score():
    """The false alarms, the number of sound answers, the misses, and the number of wrong figures."""
    alarms, sound, misses, wrong = [], 0, [], 0
    for scene in tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))["scene"]:
        grounds = scene.get("grounds", []) + ([inbox(*scene["inbox"])] if "inbox" in scene else [])
        for answer in scene["answers"]:
            marked = re.findall("⟦(.*?)⟧", answer)
            found = unsupported(re.sub("[⟦⟧]", "", answer), grounds, scene["asked"])
            sound, wrong = sound + (not marked), wrong + len(marked)
            misses += [(figure, answer) for figure in marked if figure not in found]
            if found and not marked:
                alarms.append((found, answer))
    return alarms, sound, misses, wrong
