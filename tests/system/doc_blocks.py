"""The fenced blocks of the manual, and their marks. docs/development.md explains the marks."""

import re
import shlex
import textwrap
from itertools import dropwhile
from typing import NamedTuple

from system.checkouts import ROOT

FENCE = re.compile(r"^(?: *<!-- (run|skip|file: \S+) -->\n+)? *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    page: str
    line: int
    mark: str
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def blocks_of(page, text):
    for found in FENCE.finditer(text):
        line = text.count("\n", 0, found.start(2)) + 1
        language = {"bash": "sh", "shell": "sh"}.get(found[2], found[2])
        if found[1] != "skip":
            yield Block(page, line, found[1] or "", language, textwrap.dedent(found[3]))


def commands_in(script):
    """The words of each simple command, without its variables and redirections."""
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        for command in re.split(r"\0(?:&&|\|\|?|;)\0", "\0".join(lexer)):
            words = re.split(r"(?:\0[12])?\0[<>]", command)[0].split("\0")
            if any(words := list(dropwhile(re.compile(r"[A-Z_]+=").match, words))):
                yield words


PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCKS = [block for page in PAGES for block in blocks_of(page.name, page.read_text(encoding="utf-8"))]
