"""A trail reaches a real CouchDB."""

from memex import Memex
from tests.support.couch import CouchServer
from tests.support.servers import shared_server


def test_a_trail_arrives_with_its_steps_in_order(tmp_path):
    server = shared_server(CouchServer)
    settings = server.settings() | {"database": "memex-trails"}
    (tmp_path / "bows.txt").write_text("The short bow outranged the long bow.\fIt was of horn.")
    with Memex(tmp_path / "home", {"couchdb": settings}) as memex:
        (id,) = memex.add([tmp_path / "bows.txt"]).ids
        trail = memex.new_trail("Short bows", note="Why so far?")
        memex.add_step(trail.id, id, quote="outranged the long bow", note="The claim")
        memex.add_step(trail.id, id, quote="of horn")
        memex.edit_step(trail.id, 2, to=1)
        memex.sync()
    there = server.api["memex-trails"][trail.id]
    assert (there["title"], there["note"]) == ("Short bows", "Why so far?")
    assert there["content_type"] == "application/vnd.memex.trail"
    assert [(s["document"], s["quote"], s.get("note")) for s in there["steps"]] == [
        (id, "of horn", None),
        (id, "outranged the long bow", "The claim"),
    ]
