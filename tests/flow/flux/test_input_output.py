import bz2
import gzip
import io
import lzma
import os
import stat
import tarfile

import pytest

from memex.flow.context import Context
from memex.flow.errors import FlowError
from memex.flow.http import open_http

CAT = "| as-lines | print;"


@pytest.mark.parametrize(("suffix", "packer"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compression(flux, tmp_path, suffix, packer):
    packed = packer.compress("\ufeffä\r\n".encode()) + packer.compress(b"b\rc")
    assert flux('"in" | open-file' + CAT, {"in": packed}) == "ä\nb\nc\n"
    flux(f'"ä" | write("out.{suffix}");')
    assert packer.decompress((tmp_path / f"out.{suffix}").read_bytes()) == "ä\n".encode()
    with pytest.raises(FlowError, match="in is damaged or cut short"):
        flux('"in" | open-file' + CAT, {"in": packed[:-9]})


def test_another_encoding_must_be_named(flux):
    files = {"in": "Maß".encode("cp1252")}
    assert flux('"in" | open-file(encoding="windows-1252")' + CAT, files) == "Maß\n"
    with pytest.raises(FlowError, match="in is not in the encoding UTF-8"):
        flux('"in" | open-file' + CAT)
    with pytest.raises(FlowError, match="lacks '€'"):
        flux('"€" | write("out", encoding="ISO-8859-1");')


def test_folders(flux, tmp_path):
    files = {"d/b.txt": "b", "d/a.txt": "a", "d/c.md": "c", "d/e/f.txt": "f"}
    assert flux('"d" | read-dir | open-file' + CAT, files) == "a\nb\nc\n"
    (tmp_path / "d/e/loop").symlink_to(tmp_path / "d")
    script = '"d" | read-dir(recursive="true", filenamePattern=".*txt|e|loop") | open-file'
    assert flux(script + CAT) == "a\nb\nf\n"


def test_tar(flux):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name in "ab":
            member = tarfile.TarInfo(name)
            member.size = 1
            archive.addfile(member, io.BytesIO(name.encode()))
    assert flux('"in" | open-file | open-tar' + CAT, {"in": packed.getvalue()}) == "a\nb\n"


@pytest.mark.parametrize("options", ["", ', appendIfFileExists="true"'])
def test_a_failed_run_leaves_every_output_as_it_was(flux, tmp_path, options):
    files = {"in": '{"a":"1"}\n' * 5000 + "{oops", "first": "old", "second": "old"}
    script = f""" "new" | write("first"{options}); "new" | write("third");
        "in" | open-file | as-lines | decode-json | encode-json | write("second"{options}); """
    with pytest.raises(FlowError, match=r"a\.flux:2:39: Line 5001 of the input, column 2"):
        flux(script, files)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_a_later_flow_reads_what_an_earlier_one_wrote(flux, tmp_path):
    script = '"b" | write("d/a", appendIfFileExists="true"); "d" | read-dir | open-file' + CAT
    assert flux(script, {"d/a": "a\n"}) == "a\nb\n"


def test_a_file_may_be_rewritten_in_place_and_keeps_its_mode_and_link(flux, tmp_path):
    (tmp_path / "real").touch(0o640)
    (tmp_path / "link").symlink_to("real")
    flux('"link" | open-file | as-lines | template("<${o}>") | write("link");' * 2, {"real": "a"})
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_text() == "<<a>>\n"
    assert stat.S_IMODE((tmp_path / "real").stat().st_mode) == 0o640


def test_the_draft_of_a_killed_run_is_removed_but_not_one_in_use(flux, tmp_path):
    with Context(tmp_path) as other:
        other.create("slow").close()
        (abandoned := tmp_path / f".memex-{'0' * 16}.part").touch()
        for draft in tmp_path.iterdir():
            os.utime(draft, (0, 0))
        flux('"a" | write("quick");')
        assert not abandoned.exists()
    assert sorted(os.listdir(tmp_path)) == ["quick", "slow"]


def test_http_follows_redirects_and_unpacks_and_decodes(flux, site):
    headers = {"Content-Encoding": "gzip", "Content-Type": "text/plain; charset=ISO-8859-1"}
    site.answers["/a"] = (302, {"Location": "/b"}, b"")
    site.answers["/b"] = (200, headers, gzip.compress("Maß".encode("latin-1")))
    assert flux(f'"{site.url}/a" | open-http' + CAT) == "Maß\n"


def test_http_sends_a_body_and_headers(flux, site):
    site.answers["/"] = (200, {}, b"ok")
    options = f'url="{site.url}", method="POST", accept="text/x", header="X-A: 1\\nX-B: 2"'
    flux(f'"ä" | open-http({options})' + CAT)
    ((method, headers, body),) = site.requests
    assert (method, body, headers["Accept"], headers["X-B"]) == (
        "POST",
        "ä".encode(),
        "text/x",
        "2",
    )


def test_an_error_status_fails_the_run_unless_it_is_expected(flux, site, tmp_path):
    assert flux(f'"{site.url}" | open-http(errorPrefix="! ")' + CAT) == "! no such page\n"
    with pytest.raises(FlowError, match="status 404") as raised:
        flux(f'"{site.url}/?key=secret" | open-http | as-lines | write("out");', {"out": "old"})
    assert "secret" not in str(raised.value) and (tmp_path / "out").read_text() == "old"


@pytest.mark.parametrize("start", [b"", b"HTTP/1.0 200 OK\r\n\r\nsome of the body"])
def test_a_silent_server_times_out(flux, site, start):
    site.answers["/"] = lambda handler: (handler.wfile.write(start), site.ended.wait())
    with pytest.raises(FlowError, match=r"sent nothing for 0\.2 s"):
        flux(f'"{site.url}" | open-http(timeout="0.2")' + CAT)


def test_a_download_that_is_cut_short_fails(flux, site):
    site.answers["/"] = (200, {"Content-Length": 100}, b"only this much")
    with pytest.raises(FlowError, match="cut short"):
        flux(f'"{site.url}" | open-http' + CAT)


def test_conditional_requests(site):
    site.answers["/"] = (200, {"ETag": '"1"'}, b"a")
    with open_http(Context(), site.url) as source:
        assert source.validators == {"If-None-Match": '"1"'}
