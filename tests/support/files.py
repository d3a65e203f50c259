"""Makers of archives, Office files and mail. Each returns the file's bytes."""

import io
import tarfile
import zipfile
from email.message import EmailMessage

_WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_MAIN = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
_DOCUMENT = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"


def zip_file(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


def tar_file(files, compression=""):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=f"w:{compression}") as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size, info.mtime = len(data), 1_500_000_000
            archive.addfile(info, io.BytesIO(data))
    return file.getvalue()


def seven_zip_file(files, password=None, hide_names=False):
    import py7zr

    file = io.BytesIO()
    with py7zr.SevenZipFile(file, "w", password=password, header_encryption=hide_names) as archive:
        for name, data in files.items():
            # The public method refuses the unsafe names that tests need.
            archive._writef(io.BytesIO(data), name)
    return file.getvalue()


def docx_file(text, pictures=()):
    return zip_file(
        {
            "[Content_Types].xml": f'<Types xmlns="{_PACKAGE}/content-types">'
            '<Default Extension="png" ContentType="image/png"/><Default Extension="rels" '
            'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
            f'<Override PartName="/word/document.xml" ContentType="{_MAIN}"/></Types>',
            "_rels/.rels": f'<Relationships xmlns="{_PACKAGE}/relationships">'
            f'<Relationship Id="r" Type="{_DOCUMENT}" Target="word/document.xml"/></Relationships>',
            "word/document.xml": f'<w:document xmlns:w="{_WORD}"><w:body><w:p><w:r>'
            f"<w:t>{text}</w:t></w:r></w:p></w:body></w:document>",
        }
        | {f"word/media/image{n}.png": picture for n, picture in enumerate(pictures)}
    )


def message(body, subject="Hello", **headers):
    """An `EmailMessage`, to add parts to. Underscores in header names become hyphens."""
    mail = EmailMessage()
    defaults = {
        "From": "Sender <sender@example.org>",
        "To": "reader@example.org",
        "Subject": subject,
        "Date": "Mon, 27 Nov 2017 23:30:00 -0800",
    }
    for name, value in (defaults | headers).items():
        mail[name.replace("_", "-")] = value
    mail.set_content(body, cte="quoted-printable")
    return mail


def mbox_file(*messages):
    separator = b"From sender@example.org Mon Nov 27 10:00:00 2017\n"
    return b"".join(separator + bytes(m).replace(b"\nFrom ", b"\n>From ") + b"\n" for m in messages)
