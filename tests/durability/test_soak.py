from benchmarks.soak import Soak


def test_a_short_soak_loses_nothing(tmp_path):
    soak = Soak(tmp_path, seed=3)
    soak.run(kills=10)
    assert soak.kills["daemon"] and len(soak.expected) > 20 and soak.tags
    assert {name: found for name, found in soak.faults.items() if found} == {}
