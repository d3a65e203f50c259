"""Run the Tika server."""

import shutil
from pathlib import Path
from xml.sax.saxutils import escape

from memex.archive.disk import Disk
from memex.stack.programs import Command, find_program, installed, run_installer
from memex.stack.server import HOST, Server

VERSION = "3.3.2"


class TikaServer(Server):
    name = "tika"
    title = "The Tika server"
    health_path = "/version"

    @staticmethod
    def install() -> Path:
        jar = f"tika-server-standard-{VERSION}"
        return installed(jar, _fetch) / f"{jar}.jar"

    def prepare(self) -> tuple[Command, dict[str, str]]:
        jar, java = self.install(), _java()
        # It copies documents there, and leaves them behind when it is killed.
        shutil.rmtree(self.data, ignore_errors=True)
        self.data.mkdir()
        # Paths are relative, since Java can name only the files that its locale can spell.
        options = [f"-Djava.io.tmpdir={self.data.name}", "-XX:+UseSerialGC", "-XX:-UsePerfData"]
        configuration = self.folder / "tika.xml"
        Disk().replace(configuration, _configuration(java, options).encode())
        address = ["--host", HOST, "--port", str(self.port)]
        command: Command = [java, *options, "-jar", jar, *address]
        # Several Tesseracts at once are far faster with one thread each.
        return [*command, "--config", configuration.name], {"OMP_THREAD_LIMIT": "1"}


def _configuration(java: Path, options: list[str]) -> str:
    """For the child that parses, which the server replaces when a file makes it hang."""
    arguments = "".join(f"<arg>{option}</arg>" for option in options)
    return f"""\
<properties>
  <server>
    <params>
      <javaPath>{escape(str(java))}</javaPath>
      <forkedJvmArgs>{arguments}</forkedJvmArgs>
    </params>
  </server>
</properties>
"""


def _java() -> Path:
    return find_program("java", package="openjdk")


def _fetch(folder: Path) -> None:
    maven = find_program("mvn", package="maven")
    artifact = f"-Dartifact=org.apache.tika:tika-server-standard:{VERSION}"
    goal = ["dependency:copy", artifact, f"-DoutputDirectory={folder}"]
    command: Command = [maven, "--batch-mode", "--strict-checksums", *goal]
    run_installer("the Tika server", command, folder.parent, JAVA_HOME=str(_java().parents[1]))
