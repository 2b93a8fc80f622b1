"""One small case for each way in which real mail is written."""

import base64
from datetime import UTC, datetime

import pytest

from staffroom.errors import BadInput
from staffroom.services.mail.markup import from_html
from staffroom.services.mail.message import Mail
from tests.mail.samples import mail, pdf


def parts(kind, *contents):
    body = b"".join(b"--b\n" + content + b"\n" for content in contents)
    return Mail(b"From: a@example.com\nContent-Type: multipart/" + kind + b"; boundary=b\n\n" + body + b"--b--\n")


@pytest.mark.parametrize(
    ("label", "codec", "words"),
    [
        ("gb2312", "gbk", "朱镕基"),
        ("X-GBK", "gbk", "会议"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("windows-874", "cp874", "ประชุม"),
        ("Shift_JIS", "cp932", "①会議"),
        ("iso-2022-jp", "iso2022_jp", "会議"),
        ("iso-8859-1", "cp1252", "“café”"),
        ("no-such-charset", "utf-8", "café"),
    ],
)
def test_charset_labels_mean_what_senders_mean(label, codec, words):
    data = words.encode(codec)
    word = f"=?{label}?B?{base64.b64encode(data).decode()}?="
    head = f'From: "{word}" <a@example.com>\nSubject: Re: {word} ü\nContent-Type: text/plain; charset={label}\n\n'
    read = Mail(head.encode() + data)
    assert (read.sender, read.subject, read.body) == (f"{words} <a@example.com>", f"Re: {words} ü", words)


@pytest.mark.parametrize(
    ("header", "subject"),
    [
        (b"Subject: =?utf-8?q?caf=C3?=\n =?utf-8?q?=A9?=", "café"),
        (b"Subject: =?utf-8?q?one=0D=0Atwo?=", "one two"),
        (b"Subject: =?utf-8?b?A?=", "=?utf-8?b?A?="),
        (b"\xef\xbb\xbf\nSubject  : Hi", "Hi"),
        (b"X-Note: broken\nacross lines\nSubject: Hi", "Hi"),
    ],
)
def test_odd_headers(header, subject):
    read = Mail(header + b"\n\nBody")
    assert (read.subject, read.body) == (subject, "Body")


@pytest.mark.parametrize(
    ("label", "codec", "words"),
    [
        ("cp936", "gbk", "合同已寄出"),
        ("gbk", "gbk", "通知"),
        ("gb2312", "gb18030", "价格 €5 𠮷"),
        ("cp950", "big5", "會議改到週五"),
        ("cp932", "cp932", "①会議"),
        ("utf-7", "utf-7", "会议"),
        ("iso-2022-kr", "iso2022_kr", "회의"),
        ("us-ascii", "utf-8", "会议改到周五"),
        ("us-ascii", "cp1252", "Réunion au café"),
        ("iso-8859-1", "utf-8", "José"),
        ("iso-8859-1", "gbk", "请查收附件，谢谢"),
        ("iso-8859-1", "cp1252", "Größere Änderungen für Köln, schöne Grüße"),
        ("gb2312", "utf-8", "会议改到周五"),
        ("utf-8", "gbk", "合同已寄出"),
        ("base64", "utf-8", "好"),
        ("", "gbk", "会议"),
        ("", "big5", "請查收附件"),
        ("", "cp1251", "Встреча в пятницу"),
        ("", "iso2022_jp", "会議です"),
        ("", "utf-16", "姓名"),
    ],
)
def test_text_is_read_whatever_its_label(label, codec, words):
    head = f"Subject: x\nContent-Type: text/plain; charset={label}\n\n"
    assert Mail(head.encode() + words.encode(codec)).body == words


def test_one_stray_byte_spoils_only_itself():
    assert Mail("Subject: x\n\n会议改到".encode() + b"\xa0" + "周五".encode()).body == "会议改到\ufffd周五"


def test_raw_headers_need_no_label():
    read = Mail("From: 李明 <a@example.com>\nSubject: 会议改到周五\n\nok".encode("gbk"))
    assert (read.sender, read.subject) == ("李明 <a@example.com>", "会议改到周五")


@pytest.mark.parametrize(
    ("name", "kind", "codec"),
    [
        ("list.csv", "application/octet-stream", "gbk"),
        ("list.csv", "application/vnd.ms-excel", "utf-8-sig"),
        ("list.xls", "application/vnd.ms-excel", "utf-16"),
        ("list", "application/x-unknown", "utf-8"),
    ],
)
def test_a_text_file_is_read_whatever_it_is_called(name, kind, codec):
    [file] = Mail(mail(files=[(name, kind, "姓名,金额\r\n张三,100\r\n".encode(codec))])).attachments
    assert (file.as_text(), file.as_text(6, 2)) == ("姓名,金额\n张三,100", "张三")


def test_a_real_sheet_is_not_read_as_text():
    [file] = Mail(mail(files=[("a.csv", "application/vnd.ms-excel", b"\xd0\xcf\x11\xe0" + bytes(500))])).attachments
    with pytest.raises(BadInput, match="Only text"):
        file.as_text()


def test_a_huge_text_goes_on_as_an_attachment(monkeypatch):
    monkeypatch.setattr("staffroom.services.mail.message.MOST_BODY_BYTES", 5)
    read = Mail(b"Subject: x\n\nStart and end")
    assert read.body == "Start\n\n[The whole text is the attachment attachment.txt.]"
    assert read.attachment("attachment.txt").as_text() == "Start and end"


@pytest.mark.parametrize(
    "date",
    [
        "Mon, 4 Jan 2027 18:00:00 +08:00",
        "Mon, 4 Jan 2027 18:00:00 GMT+8",
        "Mon, 4 Jan 2027 18:00:00 UTC+08:00",
        "Mon, 4 Jan 2027 18:00:00 +800",
        "Mon, 4 Jan 2027 18:00:00+0800",
        "Mon, 4 Jan 2027 18:00:00 +0800 CST",
        "Mon, 4 Jan 2027 18:00:00 CST +0800",
        "Mon, 4 Jan 27 15:30 +05:30 (IST)",
        "Mon, 4 Jan 2027 05:00:00 EST",
        "Mon, 4 Jan 2027 10:00:00 GMT",
        "Mon, 4 Jan 2027 10:00:00 -0000",
        "Mo., 4 Jan 2027 11:00:00 CET",
        "Mon, 4 Jan 2027 11.00.00 +0100",
        "Monday, January 4, 2027 6:00 PM +0800",
        "Mon Jan 04 2027 18:00:00 GMT+0800 (China Standard Time)",
        "Mon Jan  4 19:00:00 JST 2027",
        "Mon Jan  4 19:00:00 +0900 2027",
        "2027-01-04T18:00:00+08:00",
        "2027-01-04T10:00:00.000Z",
        "周一, 4 1月 2027 18:00:00 +0800",
        "Mon, 4 Jan 2027 18:00:00 CST\nReceived: by x; 4 Jan 2027 10:00:09 +0000",
        "Mon, 4 Jan 2027 04:00:00 CST\nReceived: by x; 4 Jan 2027 10:00:09 +0000",
        "Mon, 4 Jan 2027 04:00:00 CST",
        "2027年1月4日 下午6:00 +0800",
        "4 Jan 2027 18:00:00\nReceived: by x; 4 Jan 2027 10:00:00 +0000",
    ],
)
def test_a_date_keeps_its_zone_however_it_is_written(date):
    read = Mail(f"Date: {date}\n\n".encode())
    assert (read.date, read.date_is_sure) == (datetime(2027, 1, 4, 10, tzinfo=UTC), True)


@pytest.mark.parametrize("date", ["4 Jan 2027 18:00", "4 Jan 2027 18:00 IST", "01/04/2027 18:00 +0800", "18:00 +0800"])
def test_an_unclear_date_is_marked(date):
    assert not Mail(f"Date: {date}\n\n".encode()).date_is_sure


def test_an_encoded_name_may_hold_a_comma():
    assert Mail(b"To: =?utf-8?q?Wu=2C_Dana?= <d@example.com>, nobody:;\n\n").to == [("Wu, Dana", "d@example.com")]


def test_a_bad_date_gives_way_to_the_time_of_receipt():
    assert (
        Mail(b"Received: by x; 2 Mar 2027 10:00 +0000\nDate: 45 Foo\n\n").date.isoformat()
        == "2027-03-02T10:00:00+00:00"
    )


def test_html_reads_as_it_looks():
    markup = """<title>T</title><style>p{}</style><div style="DISPLAY: none">hidden <b>orders</b></div>
        <p>Dear&nbsp;<b>Da</b>na,<br>see <a href="https://example.com/a">this</a></p>
        <table><tr><td>Tea</td> <td>3</td></tr><tr><td>Cake</td><td>4</td></tr></table></body></html><ul><li>After"""
    assert from_html(markup) == "Dear Dana,\nsee this (https://example.com/a)\n\nTea | 3\nCake | 4\n\n- After"
    assert from_html("<div>" * 400 + "deep") == "deep"
    assert from_html("") == ""


def test_the_body_is_the_plain_alternative_unless_that_is_empty():
    html = b"Content-Type: text/html\n\n<p>Plain!</p>"
    assert parts(b"alternative", b"\nplain", html).body == "plain"
    assert parts(b"alternative", b"\n ", html).body == "Plain!"
    assert parts(b"mixed", b"\nplain", html).body == "plain\n\nPlain!"


def test_a_plain_stub_does_not_hide_the_html():
    read = parts(b"alternative", b"\nThis mail needs a newer program.", b"Content-Type: text/html\n\n<p>Gate 12</p>")
    assert read.body == "This mail needs a newer program.\n\nGate 12"


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<table><tr><td><th>Paid<th>Owes<tr><td>Bo<td>&nbsp;<td>5</table>", "| Paid | Owes\nBo | | 5"),
        ("<table><tr><td><p>Bo</p><td><p> </p><td><p>5</p><tr><td colspan=2>All<td>5</table>", "Bo | | 5\nAll | | 5"),
        ("<table><tr><td><td><p>One</p><p>Two</p><td></table>", "One\n\nTwo"),
        ("$19<sup>99</sup> on the 1<sup>st</sup>", "$19^(99) on the 1st"),
        ("On <s>Monday </s>Friday", "On [struck out: Monday] Friday"),
        ('<b style="text-decoration: line-through">$30</b> $20', "[struck out: $30] $20"),
        ("<ol><li>Tue<ul><li>am</ul><li><p>Wed</ol>", "1. Tue\n\n- am\n\n2. Wed"),
        ("<ol start=3><li>x<li value=7>y<li>z</ol>", "3. x\n7. y\n8. z"),
        ("<ol type=A><li>x<li>y</ol><ol reversed type=i><li>x<li>y</ol>", "A. x\nB. y\n\nii. x\ni. y"),
        ("<table><tr><td><ol><li>x<li>y</ol></table>", "1. x\n2. y"),
        ('<a href="mailto:hr@example.com?subject=x">HR</a>', "HR (hr@example.com)"),
        ('<a href="mailto:hr@example.com">hr@example.com</a>', "hr@example.com"),
        ('<a href="tel:+15550100">Call</a>', "Call (+15550100)"),
        ("<input type=checkbox checked>Fish <input type=checkbox>Meat", "[x] Fish [ ] Meat"),
        (
            "<table><tr><th>Who<th>Paid<th>Owes<tr><td rowspan=2>Bo<td>1<td>0<tr><td>0<td>5<tr><td>Cy<td>2<td>3",
            "Who | Paid | Owes\nBo | 1 | 0\nBo | 0 | 5\nCy | 2 | 3",
        ),
        ("<table><tr><td>a<td rowspan=2 colspan=2>b<td>c<tr><td>d<td>e", "a | b | | c\nd | b | | e"),
        ("<table><tr><td>a<td rowspan=0><p>b<p>c<tr><td>d<tr><td>e", "a | b c\nd | b c\ne | b c"),
        ("<table><tr><td rowspan=2>a<td><table><tr><td>b<td>c</table><tr><td>d", "a | b | c\na | d"),
    ],
)
def test_html_keeps_its_meaning(markup, text):
    assert from_html(markup) == text


def test_undeclared_text_takes_the_charset_declared_elsewhere_in_the_mail():
    read = Mail("From: 李明 <a@example.com>\nSubject: 通知\nContent-Type: text/plain; charset=gbk\n\n好".encode("gbk"))
    assert (read.sender, read.subject) == ("李明 <a@example.com>", "通知")
    page = 'Subject: x\nContent-Type: text/html\n\n<meta charset="gb2312">会议'
    assert Mail(page.encode("gbk")).body == Mail(page.encode()).body == "会议"


def test_a_logs_colour_codes_are_not_text():
    assert Mail(b"Subject: x\n\n\x1b[32mPassed\x1b[0m").body == "Passed"


def test_flowed_lines_are_joined():
    assert Mail(b"Subject: x\nContent-Type: text/plain; format=flowed\n\none \ntwo\n-- \nme").body == "one two\n-- \nme"


def test_a_multipart_without_its_boundary_keeps_its_text():
    assert Mail(b"Subject: x\nContent-Type: multipart/mixed; boundary=b\n\nText").body == "Text"


def test_every_attachment_gets_a_readable_name_of_its_own():
    names = [
        b"filename*=gb2312''%BB%E1%D2%E9.txt",
        b'filename="=?utf-8?b?5Lya6K6uLnR4dA==?="',
        "filename=é.txt".encode(),
    ]
    read = parts(b"mixed", *(b"Content-Disposition: attachment; " + name + b"\n\nx" for name in names))
    assert [each.name for each in read.attachments] == ["会议.txt", "2-会议.txt", "é.txt"]


@pytest.mark.parametrize("encoding", [b"8bit", b"base64"])
def test_an_attached_mail_can_be_read(encoding):
    inner = "Subject: 内\n\n正文".encode()
    inner = base64.encodebytes(inner) if encoding == b"base64" else inner
    read = parts(b"mixed", b"Content-Type: message/rfc822\nContent-Transfer-Encoding: " + encoding + b"\n\n" + inner)
    assert read.attachments[0].as_text() == "Subject: 内\n\n正文"


@pytest.mark.parametrize(
    ("data", "reason"), [(b"%PDF-1.4 cut", "cannot be read"), (pdf(""), "no text")], ids=["cut", "scan"]
)
def test_a_pdf_without_text_says_why(data, reason):
    with pytest.raises(BadInput, match=reason):
        Mail(mail(files=[("a.pdf", "application/pdf", data)])).attachments[0].as_text()


def test_endless_nesting_is_refused():
    with pytest.raises(BadInput, match="damaged"):
        Mail(
            b"".join(b"Subject: x\nContent-Type: multipart/mixed; boundary=%d\n\n--%d\n" % (n, n) for n in range(1200))
        )


def test_mails_that_share_a_message_id_are_kept_apart():
    assert len({Mail(mail(body=body, message_id="<same@example.com>")).id for body in ("One", "Two")}) == 2
