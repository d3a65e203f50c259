"""What `memex search` tells besides its hits."""

from tests.support.inbox import write
from tests.support.running import run


def test_it_tells_why_a_file_failed_and_why_nothing_was_found(tmp_path):
    home = tmp_path / "home"
    run(home, "add", write(tmp_path / "torn.pdf", "%PDF-1.4\nnothing"))
    assert "\n    Failed: " in run(home, "search", "status:failed").stdout
    told = run(home, "search", "torn", "after:yesteryear", "-n", "3").stderr
    assert "`after:yesteryear` has no date" in told and "--limit N" in told
