"""Small mails to test with."""

from email import policy
from email.message import EmailMessage
from email.utils import make_msgid

DANA = "Dana Wu <dana@example.com>"


def mail(subject="Hello", body="Text", *, sender=DANA, to="me@example.com", day=1, files=(), **headers):
    message = EmailMessage(policy.SMTP)
    fields = {"From": sender, "To": to, "Subject": subject, "Date": f"{day} Mar 2027 10:00:00 +0800"}
    fields["Message-ID"] = headers.pop("message_id", None) or make_msgid(domain="example.com")
    for name, value in (fields | headers).items():
        message[name.replace("_", "-")] = value
    message.set_content(body, cte="quoted-printable")
    for name, kind, data in files:
        message.add_attachment(data, *kind.split("/"), filename=name)
    return message.as_bytes()


def pdf(text):
    stream = f"BT /F1 12 Tf 20 100 Td ({text}) Tj ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
        f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    file, table = "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{file}{table}trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n{len(file)}\n%%EOF".encode()
