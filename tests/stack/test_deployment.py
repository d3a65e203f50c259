"""The Compose file, the Dockerfile and the systemd units, as far as they can be checked here."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from memex.config import load_settings
from memex.errors import UnavailableError
from memex.stack.programs import find_program
from tests.support.running import eventually
from tests.support.shared import CHECKOUT

SECRETS = {"COUCHDB_PASSWORD": "a password", "MEILI_MASTER_KEY": "a key of sixteen bytes"}
UNITS = CHECKOUT / "systemd"


def compose_config(variables):
    try:
        program = find_program("docker-compose")
    except UnavailableError as error:
        pytest.skip(str(error))
    command = [program, "--env-file", os.devnull, "config", "--format", "json"]
    variables = variables | {"HOME": "/home/me"}
    return subprocess.run(command, cwd=CHECKOUT, env=variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    done = compose_config(SECRETS)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


@pytest.fixture(scope="module")
def stages():
    """Each stage of the Dockerfile by its name, as its base image and its instructions."""
    parts = re.split(r"(?m)^FROM (\S+) AS (\w+)$", (CHECKOUT / "Dockerfile").read_text())[1:]
    return {parts[n + 1]: (parts[n], parts[n + 2]) for n in range(0, len(parts), 3)}


@pytest.mark.parametrize("missing", SECRETS)
def test_compose_has_no_default_secret(missing):
    done = compose_config({name: value for name, value in SECRETS.items() if name != missing})
    assert done.returncode and missing in done.stderr


def test_every_service_is_pinned_checked_unprivileged_and_on_loopback(services, stages):
    assert set(services) == {"memex", "couchdb", "meilisearch", "tika"}
    for service in services.values():
        if "build" in service:
            image, instructions = stages[service["build"]["target"]]
            user = re.findall(r"(?m)^USER (\w+)", instructions)[-1]
        else:
            image, user = service["image"], service["user"]
        assert re.search(r":v?\d+\.\d+\.\d+", image) and user not in ("root", "0")
        assert service["healthcheck"]["test"]
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ()))


def test_the_container_gets_the_whole_chain_as_its_settings(services, stages, monkeypatch):
    built_in = dict(re.findall(r"(MEMEX_\w+)=(\S+)", stages["memex"][1]))
    for name, value in (built_in | services["memex"]["environment"]).items():
        monkeypatch.setenv(name, value)
    mounts = {each["target"]: each["source"] for each in services["memex"]["volumes"]}
    settings = load_settings(Path(mounts[f"{built_in['MEMEX_HOME']}/memex.toml"]))
    assert mounts[settings.inbox] == "/home/me/Memex/inbox"
    assert settings.tika.url and settings.tika.all_files and settings.rsync.always
    assert settings.couchdb.password == services["couchdb"]["environment"]["COUCHDB_PASSWORD"]
    assert settings.meilisearch.key == services["meilisearch"]["environment"]["MEILI_MASTER_KEY"]


def test_the_build_is_given_what_it_copies_and_no_more(stages):
    lines = re.findall(r"(?m)^COPY (.+) \S+$", stages["memex"][1])
    copied = set(" ".join(lines).split())
    assert copied == set(re.findall(r"(?m)^!(.+)", (CHECKOUT / ".dockerignore").read_text()))
    assert all((CHECKOUT / name).exists() for name in copied)


@pytest.mark.parametrize("kind", ["user", "system"])
@pytest.mark.parametrize("with_stack", [False, True])
def test_systemd_accepts_the_units(tmp_path, kind, with_stack):
    program = shutil.which("systemd-analyze") or pytest.skip("needs systemd-analyze")
    files = [*(UNITS / kind).iterdir(), UNITS / "memex-verify.timer"]
    units = [shutil.copy(file, tmp_path) for file in files]
    if with_stack:
        (tmp_path / "memex.service.d").mkdir()
        shutil.copy(UNITS / "full-stack.conf", tmp_path / "memex.service.d")
    variables = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)}
    command = [program, f"--{kind}", "verify", *units]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    # A misspelt setting is only a warning.
    assert done.returncode == 0 and "memex" not in done.stdout + done.stderr, done.stderr


def test_the_units_command_reports_to_systemd_and_stops_cleanly(tmp_path):
    command = re.search(r"(?m)^ExecStart=(.+)", (UNITS / "user/memex.service").read_text())[1]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(60)
        variables = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "NOTIFY_SOCKET": systemd.getsockname(),
            "MEMEX_WEB__PORT": "0",
        }
        with subprocess.Popen(shlex.split(command), env=os.environ | variables) as process:
            try:
                assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
            finally:
                process.terminate()
            eventually(lambda: systemd.recv(99) == b"STOPPING=1")
    assert process.returncode == 0
