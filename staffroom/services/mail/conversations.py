"""Which mails belong together, and who waits on whom. Worked out as mail is indexed, so a search only reads it."""

import hashlib
import re
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from staffroom.services.mail import address, quotations, words
from staffroom.services.mail.message import Mail
from staffroom.services.mail.schema import COPIES, LISTED, PER_SECOND, STANDING

WaitingOn = Literal["me", "them"]

_PREFIXES = re.compile(r"(?i)(?:\s*(?:re|aw|sv|回复|答复|回覆|答覆)(?:\[\d+\])?\s*[:：])+")
_MOST_ANCESTORS = 50
_LONGEST_SILENCE = 60 * 86_400 * PER_SECOND
# A draft has not been said yet, though Gmail shows it in All Mail. What was thrown away has left the exchange.
_SAID = (
    f"(SELECT max(role = 'sent') OR NOT max(role = 'drafts') {COPIES} = number AND {LISTED})"
    f" AND {STANDING} != 'discarded'"
)


class Ties(NamedTuple):
    """What links a mail to others."""

    message_id: str
    ancestors: list[str]
    author: str
    addressee: str
    topic: str
    is_reply: bool
    is_forward: bool
    is_automatic: bool

    @classmethod
    def of(cls, mail: Mail) -> Ties:
        own_id = "".join(mail.message_ids("message-id")[:1]) or mail.id
        named = [
            each for each in mail.message_ids("references") + mail.message_ids("in-reply-to")[:1] if each != own_id
        ]
        prefix = _PREFIXES.match(mail.subject)
        return cls(
            own_id,
            named[:1] + named[1:][-_MOST_ANCESTORS:],
            mail.authors[0].untagged if mail.authors else "",
            mail.to[0].untagged if mail.to else "",
            "".join(words.fold(mail.subject[prefix.end() if prefix else 0 :]).split())[:200],
            bool(prefix),
            quotations.is_forward(mail.subject),
            mail.is_bulk or any(map(address.takes_no_replies, mail.authors)),
        )


def replies_last[K](by_date: Mapping[K, Sequence[str]]) -> list[K]:
    """By date, but never a reply before what it answers. Each has its Message-ID and that of its parent."""
    left, keys = dict(by_date), {message: key for key, (message, _) in by_date.items()}
    ordered: list[K] = []
    for key in by_date:
        line = list[K]()
        step: K | None = key
        while step is not None and step in left:
            line.append(step)
            step = keys.get(left.pop(step)[1])
        ordered += reversed(line)
    return ordered


class Conversations:
    """Its methods that write are called inside the index's transaction."""

    def __init__(self, db: sqlite3.Connection, own_addresses: Sequence[str]) -> None:
        self._db, self._own = db, own_addresses

    def has_other_owner(self) -> bool:
        return {row[0] for row in self._db.execute("SELECT address FROM owner")} != set(self._own)

    def take_owner(self) -> None:
        """Mail may be imported before the user's address is set."""
        self._db.execute("DELETE FROM owner")
        self._db.executemany("INSERT INTO owner VALUES (?)", [(each,) for each in self._own])
        self._db.execute("UPDATE ties SET own = author IN owner")
        self.settle_all()

    def join(self, number: int, ties: Ties) -> None:
        ids = [*ties.ancestors, ties.message_id]
        linked = f"SELECT DISTINCT conversation FROM links WHERE message_id IN ({','.join('?' * len(ids))})"
        found = [row[0] for row in self._db.execute(linked, ids)]
        untied = ties.is_reply and not ties.ancestors
        if untied and (earlier := self._same_topic(number, ties, "mail < :n AND mail > :n - :gap ORDER BY mail DESC")):
            found.append(earlier[1])
            untied = False
        if later := self._same_topic(number, ties, "untied AND mail > :n AND mail < :n + :gap ORDER BY mail"):
            found.append(later[1])
            self._db.execute("UPDATE ties SET untied = 0 WHERE mail = ?", later[:1])
        key = found[0] if found else "c" + hashlib.sha256(ids[0].encode()).hexdigest()[:12]
        for other in set(found) - {key}:
            for table in ("ties", "links"):
                self._db.execute(f"UPDATE {table} SET conversation = ? WHERE conversation = ?", (key, other))
        self._db.executemany("INSERT OR IGNORE INTO links VALUES (?, ?)", [(each, key) for each in ids])
        self._db.execute(
            "INSERT INTO ties VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?5 IN owner, NULL)",
            (
                *(number, key, ties.message_id, "".join(ties.ancestors[-1:]), ties.author, ties.addressee),
                *(ties.topic, untied, ties.is_forward, ties.is_automatic),
            ),
        )

    def _same_topic(self, number: int, ties: Ties, when: str) -> tuple[int, str] | None:
        """Some programs name no earlier mail in a reply. Then the subject and the two people must agree."""
        between = "author IN (:author, :addressee) AND addressee IN (:author, :addressee)"
        between += " AND addressee = iif(author = :author, :addressee, :author)"
        sql = f"SELECT mail, conversation FROM ties WHERE topic = :topic AND {between} AND {when} LIMIT 1"
        values = ties._asdict() | {"n": number, "gap": _LONGEST_SILENCE}
        return self._db.execute(sql, values).fetchone() if ties.topic else None

    def of(self, number: int | None) -> set[str]:
        sql = "SELECT conversation FROM ties WHERE mail = ?"
        return {row[0] for row in self._db.execute(sql, (number,))}

    def settle(self, conversations: Iterable[str]) -> None:
        # Clocks disagree, so a mail that has a reply is not the last, whatever its date.
        reply = f"SELECT 1 FROM ties JOIN mails ON number = ties.mail WHERE parent = last.message AND {_SAID}"
        last = (
            "SELECT last.mail FROM ties AS last JOIN mails ON number = last.mail"
            f" WHERE conversation = ? AND {_SAID} AND NOT EXISTS ({reply}) ORDER BY last.mail DESC LIMIT 1"
        )
        clear = "UPDATE ties SET waiting_on = NULL WHERE conversation = ? AND waiting_on IS NOT NULL"
        mark = f"UPDATE ties SET waiting_on = iif(own, 'them', iif(automatic, NULL, 'me')) WHERE mail = ({last})"
        for key in conversations:
            self._db.execute(clear, (key,))
            self._db.execute(mark, (key,))

    def settle_all(self) -> None:
        self.settle([row[0] for row in self._db.execute("SELECT DISTINCT conversation FROM ties")])

    def members(self, key: str) -> list[int]:
        sql = f"SELECT number, message, parent FROM ties JOIN mails ON number = mail WHERE conversation = ? AND {_SAID}"
        return replies_last({number: ids for number, *ids in self._db.execute(f"{sql} ORDER BY ties.mail", (key,))})

    def is_answered(self, number: int) -> bool:
        """Whether the other side has written since: the user, or for the user's own mail, another person."""
        sql = (
            "SELECT 1 FROM ties AS asked JOIN ties AS next USING (conversation) JOIN mails ON number = next.mail"
            " WHERE asked.mail = ? AND next.own != asked.own AND NOT (next.forward OR next.automatic AND asked.own)"
            f" AND (next.mail > asked.mail AND asked.parent != next.message OR next.parent = asked.message) AND {_SAID}"
        )
        return bool(self._db.execute(f"{sql} LIMIT 1", (number,)).fetchone())

    def written_to(self, addressee: str, most: int) -> list[int]:
        """The user's own latest mails to that address."""
        sql = (
            "SELECT number FROM ties JOIN mails ON number = ties.mail"
            f" WHERE own AND addressee = ? AND NOT forward AND {_SAID} ORDER BY ties.mail DESC LIMIT ?"
        )
        return [row[0] for row in self._db.execute(sql, (addressee, most))]
