"""What kind of file system a path lies on, and whether it is there at all."""

import os
from pathlib import Path

from memex.errors import UnavailableError

# Only this kernel writes to these, so it knows every writer and can sync them as a whole.
_LOCAL = frozenset(
    {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlay"}
    | {"vfat", "exfat", "ntfs3", "apfs", "hfs"}
)
_FSTAB = Path("/etc/fstab")
_local_devices: dict[int, bool] = {}


def is_local(path: str | os.PathLike[str]) -> bool:
    device = os.stat(path).st_dev
    if device not in _local_devices:
        import psutil

        real = Path(path).resolve()
        kinds = {Path(each.mountpoint): each.fstype for each in psutil.disk_partitions(all=True)}
        kind = next((kinds[point] for point in (real, *real.parents) if point in kinds), "")
        _local_devices[device] = kind in _LOCAL
    return _local_devices[device]


def require_mounted(folder: Path) -> None:
    """Refuse a place for a new archive that looks like a missing disk."""
    if not folder.parent.is_dir():
        raise UnavailableError(
            f"{folder.parent} does not exist.", "Mount its disk, or make the folder."
        )
    rows = [row.split() for row in _FSTAB.read_text().splitlines()] if _FSTAB.exists() else []
    for point in (row[1].replace("\\040", " ") for row in rows if row[1:] and row[0][0] != "#"):
        if folder.is_relative_to(point) and not os.path.ismount(point):
            raise UnavailableError(f"{point} is not mounted.", "Mount it and try again.")
