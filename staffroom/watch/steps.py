"""What is done with the mail in the queue. Each step stores its outcome, so work goes on where a crash left it."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence

from staffroom.bridge import in_thread
from staffroom.desk import desk, say
from staffroom.errors import BadInput, OutcomeUnknown, PartlyDone, ServiceError
from staffroom.later import store
from staffroom.markdown import readable
from staffroom.services.mail.filing import file_mail
from staffroom.services.mail.mailboxes import Mailboxes
from staffroom.services.mail.moves import Change
from staffroom.services.mail.store import Marks
from staffroom.watch import asking, drafting, reading, rules, sorting, state, telling, wording
from staffroom.watch.drafting import Draft
from staffroom.watch.reading import Reading
from staffroom.watch.rules import Rule
from staffroom.watch.state import Kind, Watch

MOST_FAILURES = 4
_MOST_AT_ONCE = 500


async def sort() -> Counter[Kind]:
    """It also files mail, and finishes with all that needs no answer."""
    readings, known = await in_thread(_due)
    unsorted = [each for each in readings if not each.mail.kind]
    for each in unsorted:
        sorting.by_code(each, known)
    left = [each for each in unsorted if not each.mail.kind]
    for batch in (left[start : start + sorting.BATCH] for start in range(0, len(left), sorting.BATCH)):
        await _ask_about(batch, known)
        await in_thread(_keep, batch)
    ready = [each for each in readings if each.mail.kind]
    await in_thread(_keep, ready)
    await in_thread(_file, ready)
    await in_thread(telling.close, [each for each in ready if each.mail.kind != "answer"])
    return Counter(each.mail.kind for each in ready if each.mail.kind)


async def draft(watch: Watch) -> int:
    """How many drafts now wait."""
    readings, _ = await in_thread(_due, "answer")
    settled = [each for each in readings if each.is_settled]
    for each in settled:
        each.mail.kind, each.mail.by = "ignore", "code"
    await in_thread(telling.close, settled)
    readings = [each for each in readings if not each.is_settled]
    # Of several mails in one conversation, only the latest is answered.
    latest = {(each.entry.conversation, each.entry.author): each for each in sorted(readings, key=_date)}
    drafts, pushed = 0, False
    for each in readings:
        wanted = watch.drafts and latest[each.entry.conversation, each.entry.author] is each
        if made := await _draft(each) if wanted else Draft():
            await in_thread(telling.ask_for_answer, each, made, others=len(readings) - 1, push=not pushed)
            drafts, pushed = drafts + bool(made.body), True
    return drafts


def _date(each: Reading) -> float:
    return each.entry.date.timestamp()


def _due(kind: Kind | None = None) -> tuple[list[Reading], list[Rule]]:
    with store.transaction() as run:
        mails = [mail for mail in state.due(run) if kind in (None, mail.kind)][:_MOST_AT_ONCE]
        known = rules.read(run)
    if not mails:
        return [], known
    with Mailboxes(unattended=True) as boxes:
        readings, unseen = reading.read(boxes, mails)
    there = {each.mail.id for each in readings} | {mail.id for mail in unseen}
    for mail in unseen:
        mail.postpone()
    with store.transaction() as run:
        state.update(run, unseen)
        state.remove(run, [mail for mail in mails if mail.id not in there])
    return readings, known


def _keep(readings: Sequence[Reading]) -> None:
    with store.transaction() as run:
        state.update(run, [each.mail for each in readings])


async def _ask_about(batch: Sequence[Reading], known: list[Rule]) -> None:
    why, failed = say("The model passed over it.", "模型没有给出分类。"), True
    try:
        await sorting.by_model(batch, known)
    except asking.NotNow:
        failed = False
    except ServiceError as error:
        why = str(error)
        logging.getLogger(__name__).warning("New mail was not sorted. %s", why)
    for each in (each for each in batch if not each.mail.kind):
        each.mail.failures += failed
        if each.mail.failures < MOST_FAILURES:
            each.mail.postpone()
            continue
        sorting.give_up(each)
        title = say("Some new mail could not be sorted", "部分新邮件未能分类")
        await in_thread(_report, "sorting", title, why)


def _report(kind: str, title: str, why: str) -> None:
    telling.report(f"{kind}/{desk().now().date()}", title, why)


def _file(readings: Sequence[Reading]) -> None:
    """Filing what is filed already changes nothing. A rule that was removed meanwhile files nothing."""
    with store.transaction() as run:
        known = {rule.id: rule for rule in rules.read(run) if rule.files and state.watch(run)}
    by_rule = defaultdict(list)
    for each in readings:
        if rule := known.get(each.mail.filing_rule):
            by_rule[rule].append(each.mail)
        else:
            each.mail.filing_rule = ""
    for rule, mails in by_rule.items():
        try:
            file_mail([mail.id for mail in mails], Change(rule.move_to, off=Marks(Marks.UNREAD * rule.mark_read)))
        except (BadInput, ServiceError, OutcomeUnknown, PartlyDone) as error:
            _report(
                rule.id,
                say("A rule could not file mail", "有一条规则未能整理邮件"),
                f"{readable(wording.rule(rule))} {error}",
            )
            for mail in mails:
                mail.filing_rule = ""
    _keep(readings)


async def _draft(each: Reading) -> Draft | None:
    """None if it is to be tried again."""
    none = say("No draft was written. ", "未能起草。")
    try:
        return await drafting.draft(each)
    except asking.NotNow:
        return Draft(remarks=[none + say("The day's background tokens are used up.", "今天的后台 token 已用完。")])
    except (BadInput, ServiceError) as error:
        each.mail.failures += 1
        if isinstance(error, BadInput | asking.Filtered) or each.mail.failures >= MOST_FAILURES:
            return Draft(remarks=[none + str(error)])
        each.mail.postpone()
        await in_thread(_keep, [each])
        return None
