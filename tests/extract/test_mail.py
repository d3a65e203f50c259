import io
import random
import tracemalloc
from email.mime.message import MIMEMessage

import pytest
from PIL import Image

from memex.extract.containers import mbox
from memex.extract.mail import outlook, parts
from tests.support.files import mbox_file, message
from tests.support.reading import text_of, unpacked
from tests.support.scans import text_pdf
from tests.support.shared import shared


def picture(width, height):
    file = io.BytesIO()
    noise = random.Random(1).randbytes(width * height)
    Image.frombytes("L", (width, height), noise).save(file, "PNG")
    return file.getvalue()


def test_quoted_printable_mail_with_an_inline_pdf_and_two_attachments(read):
    pdf = text_pdf("pelican")
    mail = message("Grüße " * 12 + "unbrokenlongword", "Bücher für Köln")
    mail.add_attachment(pdf, "application", "pdf", disposition="inline")
    mail.add_attachment("quail", filename="Übersicht.txt")
    mail.add_attachment(b"raven", "application", "octet-stream", filename="../b.bin")
    extraction = read(bytes(mail))
    assert "Grüße unbrokenlongword" in text_of(extraction)
    assert not any(word in text_of(extraction) for word in ("pelican", "quail", "raven"))
    assert (extraction.fields["title"], extraction.has_members) == ("Bücher für Köln", True)
    files = [("attachment.pdf", pdf), ("Übersicht.txt", b"quail\n"), ("../b.bin", b"raven")]
    assert read.members(bytes(mail)) == files


def test_people_and_thread(read):
    mail = message(
        "words",
        From='"Müller, A." <A@example.org>',
        Cc="copy@example.org",
        Message_ID="<3@x>",
        In_Reply_To="<2@x>",
        References="<1@x> <2@x>",
    )
    assert (
        read.fields(bytes(mail)).items()
        >= {
            "authors": ["Müller, A."],
            "sender": "a@example.org",
            "recipients": ["reader@example.org", "copy@example.org"],
            "message_id": "3@x",
            "in_reply_to": "2@x",
            "thread_id": "1@x",
        }.items()
    )


def test_the_words_of_both_alternatives_are_found_once(read):
    mail = message("shared words\nonly plain")
    mail.add_alternative("<p>shared words</p><p>only in the <b>rich</b> one</p>", subtype="html")
    text = read.text(bytes(mail))
    assert [text.count(word) for word in ("shared", "plain", "rich")] == [1, 1, 1]


@pytest.mark.parametrize("subject", ["Réunion à 10h", "Hélène", "très bien – 5 €"])
def test_a_few_words_of_declared_latin_1_are_not_guessed_at(read, subject):
    word = "".join(f"={byte:02X}" for byte in subject.encode("cp1252"))
    data = f"From: a@example.org\nTo: b@example.org\nSubject: =?ISO-8859-1?Q?{word}?=\n\n."
    assert read.fields(data)["title"] == subject


@pytest.mark.parametrize("charset", ["us-ascii", "iso-8859-1", "no-such-charset"])
def test_raw_headers_and_a_wrong_charset(read, charset):
    extraction = read(
        f"From: a@example.org\nTo: b@example.org\nSubject: Grüße\nDate: never\n"
        f"Content-Type: text/plain; charset={charset}\n\nSchöne Bücher"
    )
    assert extraction.fields["title"] == "Grüße"
    assert text_of(extraction).endswith("Schöne Bücher")


def test_signature_images_are_no_members_but_photos_are(read):
    mail = message("words")
    mail.add_alternative('<img src="cid:logo"><img src="cid:photo">', subtype="html")
    html = mail.get_body(["html"])
    html.add_related(picture(300, 80), "image", "png", cid="<logo>", filename="logo.png")
    html.add_related(picture(800, 600), "image", "png", cid="<photo>", filename="photo.png")
    mail.add_attachment(picture(40, 40), "image", "png", filename="icon.png")
    assert [name for name, _ in read.members(bytes(mail))] == ["photo.png", "icon.png"]


def test_a_forwarded_message_is_a_member(read):
    inner, outer = message("walrus", "The original"), message("See below")
    outer.add_attachment(inner)
    ((name, data),) = read.members(bytes(outer))
    assert name == "The original.eml"
    assert read.fields(data)["identity"] == read.fields(bytes(inner))["identity"]
    assert "walrus" not in read.text(bytes(outer))


def test_maildir_and_apple_mail_files(read):
    data = bytes(message("walrus"))
    maildir = read(data, "1511850600.M1P2.host:2,S")
    apple = read(b"%d\n%s<plist>flags</plist>" % (len(data), data), "1.emlx")
    assert maildir.fields["content_type"] == apple.fields["content_type"] == "message/rfc822"
    assert maildir.pages == apple.pages


def test_an_outlook_message(read):
    data = shared("samples/tika/testMSG_att_doc.msg").read_bytes()
    extraction = read(data)
    assert (extraction.fields["title"], extraction.fields["date"]) == (
        "test pièce jointe 1",
        "2009-04-22",
    )
    assert "contenu" in text_of(extraction) and "école" not in text_of(extraction)
    attachments = dict(read.members(data))
    assert list(attachments) == ["test-unicode.doc", "pj1.txt"]
    assert "école" in read.text(attachments["test-unicode.doc"])


@pytest.mark.parametrize("chunk_bytes", [64, 300, 1 << 20])
def test_a_mailbox_gives_back_its_messages_exactly(read, monkeypatch, chunk_bytes):
    monkeypatch.setattr(mbox, "CHUNK_BYTES", chunk_bytes)
    messages = [message(f"number {n}\nFrom here on", f"Re: a/b {n}") for n in range(5)]
    expected = [(f"Re: a-b {n}.eml", bytes(mail)) for n, mail in enumerate(messages)]
    job = read.job(mbox_file(*messages))
    assert [(member.name, data) for member, data in unpacked(job)] == expected
    assert [(member.name, data) for member, data in unpacked(job, skip=3)] == expected[3:]


def test_an_unescaped_from_does_not_split_a_message(read):
    data = mbox_file(message("one\n\nFrom my desk\nNote: two")).replace(b">From", b"From")
    assert len(read.members(data)) == 1


def test_a_second_export_has_the_same_identities_and_its_labels(read):
    first = [message(body, Message_ID="<same@x>") for body in ("one\nFrom me", "two")]
    second = [
        message(body, Message_ID="<same@x>", Received="by x", X_Gmail_Labels='Inbox,"a, b",Büro')
        for body in ("one\nFrom me", "two")
    ]
    old = [member for member, _ in unpacked(read.job(mbox_file(*first)))]
    new = [member for member, _ in unpacked(read.job(mbox_file(*second).replace(b"\n", b"\r\n")))]
    assert [member.identity for member in old] == [member.identity for member in new]
    assert old[0].identity != old[1].identity
    assert old[0].identity == read.fields(bytes(second[0]))["identity"]
    assert new[0].tags == ["Inbox", "a, b", "Büro"]


def test_a_mailbox_is_streamed(read):
    job = read.job(mbox_file(message("word\n" * 40_000)) * 200, limits={"file_mb": 1})
    tracemalloc.start()
    count = sum(1 for _ in unpacked(job, skip=197))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 3
    assert peak < 15 << 20


def test_an_outlook_message_inside_another_comes_out_the_same_every_time(read):
    job = read.job(shared("samples/tika/testMSG_att_doc.msg").read_bytes())
    first, second = (parts.split(MIMEMessage(outlook.to_mime(job))).attachments for _ in "12")
    assert first == second
    ((name, data),) = first
    assert (name, read.fields(data)["title"]) == ("test pièce jointe 1.eml", "test pièce jointe 1")
    assert [name for name, _ in read.members(data)] == ["test-unicode.doc", "pj1.txt"]
