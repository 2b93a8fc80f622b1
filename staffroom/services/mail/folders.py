"""What a folder or a Google Takeout label is for, by its name."""

import unicodedata
from collections.abc import Iterable
from typing import Literal

Role = Literal["inbox", "sent", "drafts", "archive"]
DISCARDED = ("junk", "trash")
LABEL = "label"
"""The role of a Gmail label. All Mail holds its mail too."""
ON_REQUEST = (*DISCARDED, LABEL)
"""Folders that are indexed and searched only when they are asked for."""
EVERYTHING = "all"
"""The role of Gmail's All Mail, which holds the inbox as well as what was archived."""

_NAMES = {
    "inbox": """inbox, 收件箱, 收件匣, 收件夾, 受信トレイ, 받은편지함, 받은 편지함, posteingang, boîte de réception,
        recibidos, bandeja de entrada, caixa de entrada, posta in arrivo, postvak in, входящие, вхідні, odebrane,
        gelen kutusu, inkorgen, inkorg, indbakke, innboks, postilaatikko, saapuneet, doručená pošta, kotak masuk,
        hộp thư đến, กล่องจดหมาย, البريد الوارد, דואר נכנס, इनबॉक्स, εισερχόμενα, beérkező levelek""",
    "sent": """sent, sent items, sent messages, sent mail, 已发送, 已发送邮件, 已发邮件, 寄件備份, 已傳送, 送信済み,
        送信済みメール, 送信済みアイテム, 보낸편지함, 보낸 편지함, gesendet, gesendete elemente, gesendete objekte,
        envoyés, messages envoyés, éléments envoyés, enviados, enviado, elementos enviados, itens enviados,
        e-mails enviados, inviati, posta inviata, verzonden, verzonden berichten, verzonden items, отправленные,
        надіслані, wysłane, gönderilmiş postalar, gönderildi, skickat, sendt, lähetetyt, odeslaná pošta, terkirim,
        đã gửi, ส่งแล้ว, البريد المرسل, נשלח, भेजे गए, απεσταλμένα, elküldött levelek""",
    "drafts": """drafts, draft, 草稿箱, 草稿, 下書き, 임시보관함, entwürfe, entwurf, brouillons, brouillon, borradores,
        borrador, rascunhos, rascunho, bozze, concepten, черновики, чернетки, wersje robocze, taslaklar, utkast,
        kladder, luonnokset, koncepty, draf, thư nháp, ร่างจดหมาย, المسودات, טיוטות, ड्राफ़्ट, πρόχειρα, piszkozatok""",
    "archive": """archive, archives, archived, 归档, 存档, 已归档, 封存, 已封存, アーカイブ, アーカイブ済み, 보관됨,
        보관처리됨, archiv, archiviert, archivé, archivés, archivado, archivados, arquivado, arquivados, arquivadas,
        archivio, archiviati, archiviato, archief, gearchiveerd, архив, в архиве, архів, archiwum, zarchiwizowane,
        arşiv, arşivlendi, arkiv, arkiverat, arkiveret, arkivert, arkisto, diarsipkan, đã lưu trữ""",
    "junk": """junk, junk mail, junk email, junk e-mail, spam, bulk, bulk mail, 垃圾邮件, 垃圾郵件, 病毒文件夹,
        迷惑メール, 스팸함, 스팸, 정크 메일, junk-e-mail, spamverdacht, courrier indésirable, indésirables, pourriel,
        correo no deseado, no deseado, lixo eletrônico, lixo eletrónico, posta indesiderata, indesiderata,
        ongewenste e-mail, спам, нежелательная почта, wiadomości-śmieci, gereksiz, skräppost, uønsket mail, søppelpost,
        roskaposti, nevyžádaná pošta, thư rác, จดหมายขยะ, สแปม, الرسائل غير المرغوب فيها, ספאם, स्पैम, ανεπιθύμητα,
        levélszemét""",
    "trash": """trash, bin, deleted, deleted items, deleted messages, 已删除, 已删除邮件, 垃圾箱, 回收站, 废纸篓,
        垃圾桶, 已刪除, 刪除的郵件, ゴミ箱, ごみ箱, 削除済みアイテム, 휴지통, 지운 편지함, papierkorb, gelöscht,
        gelöschte elemente, gelöschte objekte, corbeille, éléments supprimés, papelera, elementos eliminados, lixeira,
        lixo, itens excluídos, cestino, posta eliminata, prullenbak, verwijderde items, корзина, удаленные, удалённые,
        кошик, kosz, çöp kutusu, papperskorgen, papperskorg, papirkurv, roskakori, koš, sampah, thùng rác, ถังขยะ,
        المهملات, אשפה, ट्रैश, κάδος απορριμμάτων, kuka""",
}
_OPENED = """opened, 已打开, 已開啟, 開封済み, 열림, geöffnet, ouvert, ouverts, abierto, abiertos, aberto, abertos,
    abertas, aperti, aperto, geopend, открытые, otwarte, açıldı, öppnade, dibuka, đã mở"""
_UNREAD = """unread, 未读, 未讀, 未讀取, 未読, 읽지않음, ungelesen, non lu, non lus, no leído, no leídos, não lida,
    não lidas, da leggere, ongelezen, непрочитанные, nieprzeczytane, okunmadı, olästa, belum dibaca, chưa đọc"""


def _listed(names: str) -> set[str]:
    return {name.strip().casefold() for name in names.split(",")}


_ROLES = {name: role for role, names in _NAMES.items() for name in _listed(names)}
_OPENED_LABELS, _UNREAD_LABELS = _listed(_OPENED), _listed(_UNREAD)


def role_by_name(name: str) -> str:
    # macOS stores a file's accents apart from their letters.
    return _ROLES.get(unicodedata.normalize("NFC", name).casefold(), "")


def is_discarded(name: str, separator: str) -> bool:
    """A deleted folder is moved, with its mail, to below Trash."""
    return role_by_name(name.partition(separator)[0] if separator else name) in DISCARDED


def role_by_labels(labels: Iterable[str]) -> str:
    """Empty where no label says where the mail was: it may be spam in a language that is not listed here."""
    roles = set(map(role_by_name, labels))
    return next((role for role in (*DISCARDED, "drafts", "inbox", "sent", "archive") if role in roles), "")


def was_opened(labels: Iterable[str]) -> bool:
    folded = {label.casefold() for label in labels}
    return bool(folded & _OPENED_LABELS and not folded & _UNREAD_LABELS)
