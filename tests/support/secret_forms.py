"""Reads the lists of ways in which people paste a secret, and of texts that only look so.

A form is one line, with ⏎ for a line end and each secret between ⟦ and ⟧. `‹hex 32›` stands for so
many random characters, drawn when the list is read, so that no scanner finds a key in the files.
"""

import random
import re
import string
import uuid
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent.parent / "text" / "secret_forms"

_MIXED = string.ascii_letters + string.digits
ALPHABETS = {
    "mixed": _MIXED,
    "base64": _MIXED + "+/",
    "url": _MIXED + "-_",
    "symbols": _MIXED + "!@#$%^&*",
    "hex": "0123456789abcdef",
    "letters": string.ascii_letters,
    "lower": string.ascii_lowercase,
    "small": string.ascii_lowercase + string.digits,
    "capital": string.ascii_uppercase + string.digits,
    "digits": string.digits,
}
_SECRET = re.compile("⟦(.*?)⟧", re.DOTALL)
_TELLING = 6  # so many characters in a row are a leak


@dataclass(frozen=True)
class Form:
    line: str
    text: str
    secrets: tuple[str, ...]

    def leaks_in(self, redacted: str) -> bool:
        around, left = _SECRET.sub("", self.line), re.sub(r"\[redacted [a-z ]+\]", " ", redacted)
        pieces = (
            secret[start : start + _TELLING]
            for secret in self.secrets
            for start in range(max(1, len(secret) - _TELLING + 1))
        )
        return any(piece in left and piece not in around for piece in pieces)


def forms(name: str, seed: int = 0) -> list[Form]:
    lines = (FOLDER / f"{name}.txt").read_text("utf-8").splitlines()
    return [_filled(line, seed) for line in lines if line and not line.startswith("## ")]


def _filled(line: str, seed: int) -> Form:
    chance = random.Random(f"{seed} {line}")

    def drawn(blank: re.Match[str]) -> str:
        if blank[1] == "uuid":
            return str(uuid.UUID(int=chance.getrandbits(128), version=4))
        return "".join(chance.choices(ALPHABETS[blank[1]], k=int(blank[2])))

    marked = re.sub(r"‹(\w+) ?(\d*)›", drawn, line).replace("⏎", "\n")
    return Form(line, _SECRET.sub(r"\1", marked), tuple(_SECRET.findall(marked)))
