import json
import subprocess
import sys

from tests.support.inbox import write
from tests.support.scans import text_pdf
from tests.support.shared import CHECKOUT, shared


def test_a_wheel_in_a_clean_environment_takes_in_and_finds(tmp_path):
    def call(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE).stdout

    uv = (sys.executable, "-m", "uv", "--quiet", "--system-certs")
    call(*uv, "build", "--wheel", "--out-dir", "dist", CHECKOUT)
    call(*uv, "venv", "--python", sys.executable, "env")
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    call(*uv, "pip", "install", "--python", "env", "-c", CHECKOUT / "constraints.txt", wheel)

    write(tmp_path / "in/note.md", "a note on walruses")
    write(tmp_path / "in/paper.pdf", text_pdf("a paper on narwhals"))
    write(tmp_path / "in/word.docx", shared("samples/tika/testComment.docx").read_bytes())
    memex = (tmp_path / "env/bin/memex", "--home", "home")
    call(*memex, "add", "in")
    for word, name in (("walrus", "note.md"), ("narwals", "paper.pdf"), ("comment", "word.docx")):
        (hit,) = json.loads(call(*memex, "search", word, "--json"))["hits"]
        assert hit["file_name"] == name
