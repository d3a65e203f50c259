"""What `memex search` tells besides its hits."""

from tests.support.inbox import write
from tests.support.running import run, run_json


def test_it_tells_why_a_file_failed_and_why_nothing_was_found(tmp_path):
    home = tmp_path / "home"
    run(home, "add", write(tmp_path / "torn.pdf", "%PDF-1.4\nnothing"))
    assert "\n    Failed: " in run(home, "search", "status:failed").stdout
    told = run(home, "search", "torn", "after:yesteryear", "-n", "3").stderr
    assert "`after:yesteryear` has no date" in told and "--limit N" in told


def test_a_short_typo_that_another_document_holds_is_forgiven_if_nothing_is_found(tmp_path):
    home, texts = tmp_path / "home", {"loop.txt": "the event loop", "lop.txt": "lop a branch"}
    run(home, "add", *(write(tmp_path / name, text) for name, text in texts.items()))
    for query, names in ("lop", ["lop.txt"]), ("evnt lop", ["loop.txt"]):
        assert [hit["file_name"] for hit in run_json(home, "search", query)["hits"]] == names
    assert run_json(home, "search", "event lop", "--exact")["total"] == 0
