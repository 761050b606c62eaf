"""Reading the text files that users type or save."""

import unicodedata
from pathlib import Path

from facesub.core.errors import UserError

LFS_POINTER = "version https://git-lfs"


def read_text(path: Path, limit: int) -> str:
    """The file's text with plain line ends and composed accents."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(limit + 1)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UserError(f"{path} is not UTF-8 text. Save it again as UTF-8 (in Excel: 'CSV UTF-8').")
    if len(text) > limit:
        raise UserError(f"{path} is larger than the limit of {limit:,} characters for such a file.")
    require_no_pointer(path, text)
    return unicodedata.normalize("NFC", text)


def require_no_pointer(place: Path | str, start: str) -> None:
    """A repository cloned or downloaded without Git LFS has three lines of text in each large file's place."""
    if start.startswith(LFS_POINTER):
        raise UserError(
            f"{place} is a Git LFS pointer, not the file itself. Run 'git lfs pull' in its repository, "
            "or download the file on its own."
        )
