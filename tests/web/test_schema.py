import json
import subprocess
import sys
from pathlib import Path

from tests.support.household import mail
from tests.support.scans import text_pdf


def test_schemathesis_gets_no_5xx_and_answers_match_the_schema(site, tmp_path):
    """Most made-up ids name nothing, so routes on a document also get real ones."""
    ids = [site.upload("a.pdf", text_pdf("One page.")), site.upload("b.eml", mail("Hi", "Text."))]
    site.post("trails", name="Bows")
    site.post("trails/Bows/steps", id=ids[0])
    (tmp_path / "schemathesis.toml").write_text(
        f"""
        [dictionaries]
        ids = {{ values = {json.dumps(ids)} }}
        views = {{ values = ["by_date", "by_tag"] }}
        trails = {{ values = ["Bows"] }}
        [parameters]
        "path.trail" = {{ dictionary = "trails", probability = 0.8 }}
        "body.id" = {{ dictionary = "ids", probability = 0.8 }}
        "path.id" = {{ dictionary = "ids", probability = 0.8 }}
        "path.name" = {{ dictionary = "views", probability = 0.8 }}
        """
    )
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{site.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {site.token}", "--seed", "1", "--max-examples", "8"),
        *("--phases", "coverage,fuzzing", "--generation-database", "none"),
        *("--checks", "not_a_server_error,status_code_conformance,response_schema_conformance"),
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr
