import json
import subprocess
import sys
import zipfile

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
    packed = set(zipfile.ZipFile(wheel).namelist())
    # The build leaves out what .gitignore matches, so the disk is asked and not git.
    files = (path for path in (CHECKOUT / "memex").rglob("*") if path.is_file())
    source = {str(path.relative_to(CHECKOUT)) for path in files if "__pycache__" not in path.parts}
    assert source - packed == set()
    assert any(name.endswith(".dist-info/licenses/LICENSE") for name in packed)
    call(*uv, "pip", "install", "--python", "env", "-c", CHECKOUT / "constraints.txt", wheel)

    write(tmp_path / "in/note.md", "a note on walruses")
    write(tmp_path / "in/paper.pdf", text_pdf("a paper on narwhals"))
    write(tmp_path / "in/word.docx", shared("samples/tika/testComment.docx").read_bytes())
    memex = (tmp_path / "env/bin/memex", "--home", "home")
    call(*memex, "add", "in")
    for word, name in (("walrus", "note.md"), ("narwals", "paper.pdf"), ("comment", "word.docx")):
        (hit,) = json.loads(call(*memex, "search", word, "--json"))["hits"]
        assert hit["file_name"] == name

    # write-memex is found through the wheel's entry points.
    write(tmp_path / "books.jsonl", '{"isbn": "1", "name": "Belugas"}')
    flow = '"books.jsonl" | open-file | as-lines | decode-json | fix("move_field(name, title)")'
    write(tmp_path / "load.flux", f'{flow} | write-memex("books", key="isbn");')
    call(*memex, "flux", "load.flux")
    (hit,) = json.loads(call(*memex, "search", "collection:books", "--json"))["hits"]
    assert hit["title"] == "Belugas"
