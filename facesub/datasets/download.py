"""Fetches a file whose checksum is known."""

import shutil
import tempfile
from pathlib import Path

from facesub.core.errors import UserError
from facesub.core.progress import say


def download(what: str, url: str, sha256: str, target: Path, advice: str) -> Path:
    """`target` appears whole and verified, or not at all."""
    import pooch

    say(f"Downloading {what} to {target.parent}")
    pooch.get_logger().setLevel("ERROR")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as scratch:
            downloader = pooch.HTTPDownloader(timeout=20)
            fetched = pooch.retrieve(url, f"sha256:{sha256}", "fetched", scratch, downloader=downloader)
            # Only its owner may read pooch's file. A copy gets the permissions of any new file.
            shutil.copyfile(fetched, Path(scratch, "copy")).replace(target)
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if "hash" in str(error) else type(error).__name__
        raise UserError(
            f"could not download {what}: {cause}. Fetch {url} yourself and save it as {target}. {advice}"
        ) from None
    return target
