import io
import zipfile
from email.message import EmailMessage
from pathlib import Path

import pytest
import pyzipper

from memex import Memex
from memex.errors import Interrupted
from memex.ingest import unpack
from tests.support.inbox import files_in, found, id_of, write
from tests.support.scans import text_pdf


@pytest.fixture
def memex(tmp_path):
    with Memex(tmp_path / "home") as memex:
        yield memex


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def mailbox(count, extra_header="X-Export: 1", label="Work"):
    return "".join(
        f"From a@example.org Mon Nov 27 10:00:00 2017\n{extra_header}\nX-Gmail-Labels: {label}\n"
        f"From: a@example.org\nDate: Mon, 27 Nov 2017 10:00:00 +0000\nSubject: topic {n}\n"
        f"Message-ID: <{n}@example.org>\n\nmessage number{n}x\n\n"
        for n in range(count)
    )


def test_members_at_any_depth_are_documents_tied_to_their_parent(memex, tmp_path):
    inner = zipped({"deep/kiwi.txt": "the kiwi nests"})
    outer = zipped({"inner.zip": inner, "../../escape.txt": "the emu runs"})
    memex.add(write(tmp_path / "in/outer.zip", outer))
    (kiwi,) = found(memex, "nests")
    assert memex.get(kiwi)["parents"] == [id_of(inner)]
    assert memex.get(id_of(inner))["parents"] == [id_of(outer)]
    assert {each["file_name"] for each in memex.children(id_of(outer))} == {
        "inner.zip",
        "escape.txt",
    }
    assert not list(tmp_path.rglob("escape.txt")) and not files_in(memex.home.staging)
    assert memex.view("by_status", group=True) == [{"key": "ok", "value": 4}]


def test_a_mail_and_its_parts_are_found_and_tied(memex, tmp_path):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "a@example.org", "Papers"
    mail.set_content("Grüße from the lighthouse", cte="quoted-printable")
    pdf = text_pdf("the inline albatross")
    mail.add_attachment(pdf, "application", "pdf", filename="a.pdf", disposition="inline")
    mail.add_attachment(text_pdf("the attached puffin"), "application", "pdf", filename="b.pdf")
    mail.add_attachment("the plain gannet", filename="c.txt")
    (parent,) = memex.add(write(tmp_path / "m.eml", mail.as_bytes())).ids
    assert found(memex, "grüße lighthouse") == [parent]
    for word in ("albatross", "puffin", "gannet"):
        assert [memex.get(id)["parents"] for id in found(memex, word)] == [[parent]]


def test_a_second_export_of_a_mailbox_adds_no_message_twice(memex, tmp_path):
    first = memex.add(write(tmp_path / "1.mbox", mailbox(3))).ids
    memex.rm(found(memex, "number1x"))
    memex.purge(found(memex, "number2x"))
    second = memex.add(write(tmp_path / "2.mbox", mailbox(4, "X-Export: 2", "Later"))).ids
    (message,) = found(memex, "number0x")
    assert memex.get(message)["parents"] == first + second
    assert memex.get(message)["tags"] == ["Later", "Work"]
    assert [len(found(memex, f"number{n}x")) for n in range(4)] == [1, 0, 0, 1]


def test_unpacking_resumes_where_it_stopped(memex, tmp_path, monkeypatch):
    monkeypatch.setattr(unpack, "_BATCH_MEMBERS", 4)
    sizes, publish = [], unpack.Unpacker._publish

    def stop_once(self, batch, *rest):
        sizes.append(len(batch))
        if len(sizes) == 2:
            raise Interrupted()
        publish(self, batch, *rest)

    monkeypatch.setattr(unpack.Unpacker, "_publish", stop_once)
    with pytest.raises(Interrupted):
        memex.add(write(tmp_path / "a.mbox", mailbox(10)))
    assert (memex.status().documents, memex.status().pending) == (5, 1)
    memex.watch_once()
    assert (memex.status().documents, memex.status().pending) == (11, 0)
    assert sizes == [4, 4, 4, 2]


def test_past_the_depth_limit_a_container_is_kept_whole(tmp_path):
    levels = [b"the core"]
    for _ in range(3):
        levels.append(zipped({"next": levels[-1]}))
    with Memex(tmp_path / "home", {"limits": {"container_depth": 2}}) as memex:
        memex.add(write(tmp_path / "onion.zip", levels[-1]))
        assert "more than 2 deep" in memex.get(id_of(levels[1]))["reason"]
        assert memex.original(id_of(levels[1])).read_bytes() == levels[1]
        assert memex.status().documents == 3


def test_nested_containers_share_one_budget(tmp_path, monkeypatch):
    monkeypatch.setattr(unpack, "MIN_BUDGET", 2_500_000)
    bomb = zipped({f"{n}.zip": zipped({"zeros": bytes([n]) * 1_000_000}) for n in range(12)})
    with Memex(tmp_path / "home", {"limits": {"workers": 1}}) as memex:
        memex.add(write(tmp_path / "bomb.zip", bomb))
        status = memex.status()
    assert status.bytes < 4_000_000 and status.failed >= 9


def test_a_locked_zip_opens_with_its_password_which_is_not_stored(memex, tmp_path):
    with pyzipper.AESZipFile(tmp_path / "safe.zip", "w", encryption=pyzipper.WZ_AES) as archive:
        archive.setpassword(b"open-sesame")
        archive.writestr("inside.txt", "the hidden narwhal")
    (id,) = memex.add(tmp_path / "safe.zip").ids
    assert found(memex, "safe status:locked") == [id]
    assert memex.retry(password="wrong").unread[0].status == "locked"
    assert not memex.retry(password="open-sesame").unread
    assert found(memex, "narwhal")
    assert not any(b"open-sesame" in Path(path).read_bytes() for path in files_in(memex.home.path))


@pytest.mark.parametrize("removal", ["rm", "purge"])
def test_a_container_that_is_added_again_brings_its_members_back(memex, tmp_path, removal):
    path = write(tmp_path / "a.zip", zipped({"inner.zip": zipped({"a.txt": "the phoenix"})}))
    getattr(memex, removal)(memex.add(path).ids)
    assert not found(memex, "phoenix")
    memex.add(path)
    assert found(memex, "phoenix")
