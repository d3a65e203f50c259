"""Run Meilisearch."""

import shutil
import subprocess
from pathlib import Path

from memex.stack.programs import Command, find_program
from memex.stack.server import HOST, Server


class MeilisearchServer(Server):
    name = "meilisearch"
    title = "Meilisearch"
    health_path = "/health"

    @staticmethod
    def install() -> Path:
        return find_program("meilisearch")

    def settings(self) -> dict[str, str]:
        return {"url": self.url, "key": self.secret}

    def prepare(self) -> tuple[Command, dict[str, str]]:
        program = self.install()
        self._drop_data_of_another_version(program)
        return [program, "--no-analytics"], {
            "MEILI_ENV": "production",
            "MEILI_HTTP_ADDR": f"{HOST}:{self.port}",
            "MEILI_DB_PATH": self.data.name,
            "MEILI_MASTER_KEY": self.secret,
            # Any lower level logs each request.
            "MEILI_LOG_LEVEL": "WARN",
            # Documents pass through temporary files.
            "TMPDIR": str(self.folder),
        }

    def _drop_data_of_another_version(self, program: Path) -> None:
        """Meilisearch would refuse to start on it. The follower fills the empty server again."""
        written_by = self.data / "VERSION"
        if written_by.exists():
            told = subprocess.run([program, "--version"], capture_output=True, text=True)
            if not told.returncode and written_by.read_text().strip() not in told.stdout.split():
                shutil.rmtree(self.data)
