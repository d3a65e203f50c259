"""Install a package from conda-forge: `python -m memex.stack.conda PACKAGE FOLDER`."""

import asyncio
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import rattler


async def install(package: str, folder: Path) -> None:
    with TemporaryDirectory(dir=folder.parent) as downloads:
        records = await rattler.solve(
            ["conda-forge"],
            [package],
            gateway=rattler.Gateway(Path(downloads, "lists")),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records,
            folder,
            cache_dir=Path(downloads, "packages"),
            execute_link_scripts=False,
            show_progress=False,
        )


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1], Path(sys.argv[2])))
