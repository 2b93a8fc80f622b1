"""Each store as the user's own mail program sees it, without any Staffroom code."""

import mailbox
import threading
from email import message_from_bytes, policy

from staffroom import settings
from tests.servers.imap import USER, other_client
from tools.mail import search_email


async def search(**args):
    return (await search_email.run(args)).data["emails"]


async def subjects(**args):
    return [hit["subject"] for hit in await search(**args)]


async def id_of(subject):
    [hit] = [hit for hit in await search(limit=200) if hit["subject"] == subject]
    return hit["id"]


def finish_indexing():
    for thread in threading.enumerate():
        if thread.name == "staffroom-mail-index":
            thread.join()


def _parsed(raw):
    return message_from_bytes(raw, policy=policy.default)


class LocalAccount:
    def _open(self, folder):
        root = settings.folder("mail")
        for part in ("tmp", "new", "cur"):
            (root / part).mkdir(exist_ok=True)
        return mailbox.Maildir(root if folder == "INBOX" else root / f".{folder}")

    def put(self, *raws, folder="INBOX", seen=False):
        box = self._open(folder)
        for raw in raws:
            if seen:
                raw = mailbox.MaildirMessage(raw)
                raw.set_subdir("cur")
                raw.set_flags("S")
            box.add(raw)

    def held(self, folder):
        box = self._open(folder)
        return [_parsed(box.get_bytes(key)) for key in box.iterkeys()]

    def unread(self, folder="INBOX"):
        return sum("S" not in message.get_flags() for message in self._open(folder))

    def marked(self, flag, folder="INBOX"):
        letter = {"Flagged": "F", "Answered": "R"}[flag]
        return sorted(message["Subject"] for message in self._open(folder) if letter in message.get_flags())

    def clear(self, folder):
        self._open(folder).clear()


class ImapAccount:
    def __init__(self, port, relay, user=USER):
        self.port, self.relay, self.user = port, relay, user

    def put(self, *raws, folder="INBOX", seen=False):
        with other_client(self.port, self.user) as client:
            if not client.folder_exists(folder):
                client.create_folder(folder)
            for raw in raws:
                client.append(folder, raw, [b"\\Seen"] * seen)

    def held(self, folder):
        with other_client(self.port, self.user) as client:
            if not client.folder_exists(folder):
                return []
            client.select_folder(folder, readonly=True)
            return [_parsed(found[b"BODY[]"]) for found in client.fetch(client.search(), ["BODY.PEEK[]"]).values()]

    def unread(self, folder="INBOX"):
        with other_client(self.port, self.user) as client:
            return client.folder_status(folder)[b"UNSEEN"]

    def marked(self, flag, folder="INBOX"):
        with other_client(self.port, self.user) as client:
            client.select_folder(folder, readonly=True)
            found = client.fetch(client.search([flag.upper()]), ["BODY.PEEK[]"])
            return sorted(_parsed(each[b"BODY[]"])["Subject"] for each in found.values())

    def clear(self, folder):
        with other_client(self.port, self.user) as client:
            client.select_folder(folder)
            client.delete_messages(client.search())
            client.expunge()


class OutlookAccount:
    def __init__(self, graph):
        self.graph, self._box = graph, graph.mail

    def _id(self, folder):
        known = {"INBOX": "inbox", "Sent": "sentitems", "Trash": "deleteditems", "Junk": "junkemail"}
        if folder in known:
            return self._box.known[known[folder]]
        parent = "root"
        for name in folder.replace(".", "/").split("/"):
            same = (
                id for id, e in self._box.folders.items() if (e["parentFolderId"], e["displayName"]) == (parent, name)
            )
            parent = next(same, None) or self._box.add_folder(name, parent)
        return parent

    def put(self, *raws, folder="INBOX", seen=False):
        return [self._box.add(raw, self._id(folder), isRead=seen, isDraft=folder == "Drafts")["id"] for raw in raws]

    def held(self, folder):
        return [_parsed(each["_raw"]) for each in self._box.inside(self._id(folder))]

    def unread(self, folder="INBOX"):
        return sum(not each["isRead"] for each in self._box.inside(self._id(folder)))

    def marked(self, flag, folder="INBOX"):
        def has_mark(message):
            if flag == "Flagged":
                return message["flag"]["flagStatus"] == "flagged"
            return {"id": "Integer 0x1081", "value": "102"} in message.get("singleValueExtendedProperties", [])

        return sorted(_parsed(each["_raw"])["Subject"] for each in filter(has_mark, self._box.inside(self._id(folder))))

    def clear(self, folder):
        for each in self._box.inside(self._id(folder)):
            self._box.remove(each["id"])
