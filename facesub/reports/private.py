"""Keeps the author's folders out of what is passed on."""

import re

_ROOT = r"""(?<![^\s'"(=])(?:[A-Za-z]:|\\)?[/\\]"""
# A folder's name may hold spaces, but not after what looks like a file's ending.
_FOLDER = r"""(?!\s)(?:(?!\.\w*\s)[^/\\\n'",;:])+(?<!\s)[/\\]+"""
_FOLDERS = re.compile(f"{_ROOT}(?:{_FOLDER})+")


def without_folders(text: str) -> str:
    """The text with each absolute path cut down to its last part."""
    return _FOLDERS.sub("", text)
