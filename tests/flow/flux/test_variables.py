from tests.support.running import run


def test_a_misspelt_variable_is_named(tmp_path):
    script = tmp_path / "a.flux"
    script.write_text('default books = "a"; books | print;')
    done = run(tmp_path / "home", "flux", script, "books=b", "book=c")
    assert done.stdout == "b\n" and done.stderr.count("has no variable") == 1
    assert "`book`" in done.stderr
