"""Run CouchDB."""

import os
from pathlib import Path

from memex.archive.disk import Disk
from memex.errors import UsageError
from memex.stack.programs import Command, find_program
from memex.stack.server import HOST, Server

_USER = "admin"
# Without a node name Erlang opens no port and starts no epmd. Its idle threads must not spin.
# File names are bytes (+fnl): else a home with an accent in its name gets its data elsewhere.
_ERLANG_ARGUMENTS = b"+Bd -noinput +sbwt none +sbwtdcpu none +sbwtdio none +fnl\n"


class CouchDBServer(Server):
    name = "couchdb"
    title = "CouchDB"
    health_path = "/_up"
    # With the default, snappy, conda-forge's build corrupts documents.
    compression = "deflate_6"

    @staticmethod
    def install() -> Path:
        return find_program("couchdb")

    def settings(self) -> dict[str, str]:
        return {"url": self.url, "user": _USER, "password": self.secret}

    def login(self) -> dict[str, str]:
        return {"url": self.url.replace("://", f"://{_USER}:{self.secret}@")}

    def prepare(self) -> tuple[Command, dict[str, str]]:
        if ";" in str(self.folder):
            raise UsageError(
                f"CouchDB would cut the path {self.folder} at its semicolon.", "Rename the folder."
            )
        program = self.install()
        arguments, ours, local = (self.folder / n for n in ("vm.args", "memex.ini", "local.ini"))
        Disk().replace(arguments, _ERLANG_ARGUMENTS)
        Disk().replace(ours, os.fsencode(self._configuration()))
        # CouchDB writes its identity, and what users configure, into the last file.
        local.touch(0o600)
        default = program.parents[1] / "etc" / "default.ini"
        # As arguments, since COUCHDB_INI_FILES is split at spaces.
        command: Command = [program, "-couch_ini", default, ours, local]
        # A crash dump would hold documents and the password.
        return command, {"COUCHDB_ARGS_FILE": str(arguments), "ERL_CRASH_DUMP_SECONDS": "0"}

    def _configuration(self) -> str:
        return f"""\
; Memex writes this file at each start. Your own settings belong in local.ini.
[couchdb]
single_node = true
file_compression = {self.compression}
database_dir = {self.data}
view_index_dir = {self.data}
[smoosh]
state_dir = {self.data}
[chttpd]
bind_address = {HOST}
port = {self.port}
[admins]
{_USER} = {self.secret}
[log]
level = warning
"""
