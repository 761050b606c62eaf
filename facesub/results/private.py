"""Keeps the author's folders out of what is passed on."""

import re

_ROOT = r"""(?<![^\s'"(=,;|])(?:[A-Za-z]:|\\)?[/\\]"""
# A folder's name may hold spaces, but not after what looks like a file's ending.
_FOLDER = r"""(?!\s)(?:(?!\.\w*\s)[^/\\\n'",;:])+(?<!\s)[/\\]+"""
_FOLDERS = re.compile(f"{_ROOT}(?:{_FOLDER})+")


def without_folders(text: str, keep: int = 0) -> str:
    """The text with each absolute path cut down to its last part, and to `keep` folders before that."""

    def last_folders(found: re.Match[str]) -> str:
        return "".join(re.findall(r"[^/\\:]+[/\\]+", found[0])[-keep:]) if keep else ""

    return _FOLDERS.sub(last_folders, text)
