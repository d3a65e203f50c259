import codecs

from memex import Memex
from memex.ingest.manifest import NAME


def test_a_damaged_line_of_an_export_is_named_and_costs_only_itself(tmp_path):
    with Memex(tmp_path / "old") as memex:
        for name in ("first", "second"):
            (tmp_path / f"{name}.txt").write_text(f"the {name} note")
            memex.add(tmp_path / f"{name}.txt", tags=[name])
        memex.export(tmp_path / "out")
    manifest = tmp_path / "out" / NAME
    resaved = codecs.BOM_UTF8 + manifest.read_bytes().replace(b"\n", b"\r\n\r\n")
    manifest.write_bytes(resaved[:-40])
    with Memex(tmp_path / "new") as new:
        report = new.add(tmp_path / "out")
        assert (report.added, report.failed) == (2, 1)
        assert report.errors[0].reason.startswith("Line 3 is damaged")
        assert [len(new.select(f"tag:{name}")) for name in ("first", "second")] == [1, 0]
