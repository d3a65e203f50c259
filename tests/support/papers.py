"""A few documents with the user's edits on them, and ways to harm an archive."""

import os
from pathlib import Path

from tests.support.files import tar_file
from tests.support.inbox import files_in, id_of, write

TEXTS = {
    "tax/letter.txt": "A letter about the harbour dues.",
    "tax/bill.txt": "A bill for the harbour crane.",
    "recipe.txt": "Stew the quinces slowly.",
}
MEMBER_TEXT = "The ferry leaves at dawn."
BOX_BYTES = tar_file({"ferry.txt": MEMBER_TEXT.encode()})
LETTER, BILL, RECIPE, MEMBER, BOX = map(id_of, [*TEXTS.values(), MEMBER_TEXT, BOX_BYTES])
FILE_TIME = 1_500_000_000


def stock(memex, folder):
    for name, content in (TEXTS | {"box.tar": BOX_BYTES}).items():
        os.utime(write(folder / name, content), (FILE_TIME, FILE_TIME))
    memex.add(folder)
    memex.tag(LETTER, ["sea", "money/dues"])
    memex.edit(LETTER, title="Harbour dues", date="2019-03-04", note="Paid in March")
    memex.save_search("Sea", "tag:sea")


def path_of(archive, id, suffix=""):
    return Path(archive, id[:2], id + suffix)


def flip_a_bit(path):
    """As a disk does it: the size and the time stay."""
    before, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.chmod(0o600)
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def contents(folder, pattern="*"):
    paths = (Path(path) for path in files_in(folder) if Path(path).match(pattern))
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}
