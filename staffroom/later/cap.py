"""The daily cap on the tokens that background work may use. A day is the user's."""

from staffroom import settings
from staffroom.database import Run
from staffroom.desk import at, say
from staffroom.later import store, user, waiting

DEFAULT_TOKENS = 500_000


def limit() -> int:
    return int(settings.number("STAFFROOM_BACKGROUND_TOKENS", DEFAULT_TOKENS))


def spent(run: Run) -> int:
    return store.note(run, "tokens", {}).get(_today(run), 0)


def spend(run: Run, tokens: int) -> None:
    store.keep_note(run, "tokens", {_today(run): spent(run) + tokens})


def allows(run: Run) -> bool:
    """Ask before each piece of work that calls a model. The first refusal of a day is told to the user."""
    if (used := spent(run)) < limit():
        return True
    with at(user.desk_of(run)):
        title = say("Background work has stopped for today", "今天的后台任务已暂停")
        body = say(
            f"It has used {used:,} tokens, and STAFFROOM_BACKGROUND_TOKENS allows {limit():,} a day. "
            "Reminders still come, and you can still chat.",
            f"已使用 {used:,} 个 token，而 STAFFROOM_BACKGROUND_TOKENS 每天允许 {limit():,} 个。提醒和对话不受影响。",
        )
    waiting.post(run, waiting.Item(f"cap/{_today(run)}", "notice", title, body))
    return False


def _today(run: Run) -> str:
    return user.desk_of(run).now().date().isoformat()
