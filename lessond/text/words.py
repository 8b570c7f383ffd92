"""Text as a set of comparable words, fast enough to run over whole conversations."""

import re
from functools import cache, lru_cache
from pathlib import Path

HAN = "\u3400-\u9fff"
KANA = "\u3041-\u30fa\u30fc"

_LONGEST_WORD = 40  # anything longer is a hash or an encoded blob
_UNSPACED_OR_WORD = re.compile(f"([{HAN}{KANA}]+)|([^\\W_{HAN}{KANA}]+)")
_MAY_BE_HAN = re.compile("[^\0-\u2e7f]")
_BLANK_PUNCTUATION = bytes(b if b > 127 or chr(b).isalnum() else 32 for b in range(256))
_LOOKS_INFLECTED = frozenset(
    {"always", "alias", "bias", "canvas", "during", "embed", "https", "redis"}
)


def words(text: str) -> set[str]:
    """Lower-case stems, and pairs of characters for scripts that are written without spaces."""
    # Splitting bytes is several times faster than a regex, and most tokens are repeats.
    tokens = set(text.encode(errors="replace").lower().translate(_BLANK_PUNCTUATION).split())
    # Numbers, ids and runs of Chinese seldom come again, and would only swell the cache.
    plain = [token for token in tokens if token.isalpha() and len(token) <= _LONGEST_WORD]
    found = set(map(_stem_of, plain))
    if rest := tokens.difference(plain):
        found.update(_words(b" ".join(rest).decode()))
    return found


def stem(word: str) -> str:
    """Drop an English inflection: "merge", "merges", "merged" and "merging" give one stem."""
    if len(word) < 3 or word in _LOOKS_INFLECTED:
        return word
    if word.endswith(("ies", "ied")) and len(word) > 4:
        word = word[:-3] + "y"
    elif word.endswith("s") and not word.endswith(("ss", "us", "js")) and len(word) > 3:
        word = word[:-1]
    for ending in ("ing", "ed"):
        root = word.removesuffix(ending)
        if root != word and len(root) > 2 and not word.endswith("eed") and _has_vowel(root):
            word = root
            break
    if len(word) > 3:
        word = word.removesuffix("e")
    # A double "s" stays, or the stem of "address" would itself look like a plural.
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] != "s" else word


def simplified(text: str) -> str:
    """Fold Traditional characters to Simplified, one for one, so that offsets still hold."""
    return text.translate(_simplified_forms()) if _MAY_BE_HAN.search(text) else text


def is_unspaced(text: str) -> bool:
    """Whether text starts in a script that is written without spaces."""
    return "\u3041" <= text[:1] <= "\u9fff"


def bigrams(run: str) -> list[str]:
    return [run[i : i + 2] for i in range(len(run) - 1)] or [run]


def _words(text: str) -> list[str]:
    found: list[str] = []
    for unspaced, word in _UNSPACED_OR_WORD.findall(text.lower()):
        if unspaced:
            found += bigrams(simplified(unspaced))
        elif len(word) <= _LONGEST_WORD:
            found.append(stem(word))
    return found


@lru_cache(maxsize=16_384)
def _stem_of(token: bytes) -> str:
    return stem(token.decode())


def _has_vowel(root: str) -> bool:
    return any(letter in "aeiouy" for letter in root)


@cache
def _simplified_forms() -> dict[int, str]:
    _, _, pairs = Path(__file__).with_name("traditional.txt").read_text("utf-8").partition("\n")
    return {ord(pair[0]): pair[1] for pair in pairs.split()}
