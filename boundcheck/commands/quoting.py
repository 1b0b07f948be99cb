"""Writes a command so that this platform's shell reads it back as the same words."""

import re
import shlex
import sys
from collections.abc import Iterable


def command_line(words: Iterable[str]) -> str:
    """For cmd.exe on Windows, and elsewhere for a POSIX shell."""
    return " ".join(map(_for_cmd, words)) if sys.platform == "win32" else shlex.join(words)


def _for_cmd(word: str) -> str:
    # cmd.exe expands %NAME% even between quotes, so each % stands escaped outside them.
    return "^%".join(piece and _quoted(piece) for piece in word.split("%")) or '""'


def _quoted(text: str) -> str:
    """Unlike subprocess.list2cmdline, it also keeps signs such as < and & from cmd.exe."""
    if re.fullmatch(r"[\w+=:./\\-]+", text):
        return text
    # The C runtime halves the backslashes before a quote. It reads "" as one quote, which \" would
    # give too, but cmd.exe would take that for the end of the quoted text.
    text = re.sub(r'(\\+)(?="|\Z)', r"\1\1", text)
    return '"' + text.replace('"', '""') + '"'
