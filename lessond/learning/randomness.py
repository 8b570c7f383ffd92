"""Whether letters and digits were drawn at random, or are words that someone chose.

Entropy cannot tell at the length of a key: a long name has as many different letters. But names
are made of words, and words of a few hundred pairs of letters.
"""

import re
from itertools import pairwise

# What commonly follows each letter in English, in code and in pinyin.
_FOLLOWERS = {
    "a": "bcdfgiklmnoprstuvwxy",
    "b": "aceijlorsuy",
    "c": "acehiklmorstuy",
    "d": "abdegilorstuy",
    "e": "abcdefgilmnopqrstuvwxy",
    "f": "aefilorstuy",
    "g": "aeghilnorsu",
    "h": "aeiortu",
    "i": "abcdefglmnoprstuvxz",
    "j": "aeiosu",
    "k": "aeilnosu",
    "l": "acdefilopstuy",
    "m": "abeilmopsu",
    "n": "acdefgiklnopstuvy",
    "o": "abcdefgiklmnoprstuvwxy",
    "p": "aehiloprstuy",
    "q": "ilu",
    "r": "acdefgiklmnoprstuvwy",
    "s": "acefhiklmnopqstuwy",
    "t": "acdefhilmoprstuwy",
    "u": "abcdefgilmnoprst",
    "v": "aeio",
    "w": "aehinors",
    "x": "aceipt",
    "y": "aeimnopst",
    "z": "aehi",
}
_COMMON = {(first, second) for first, followers in _FOLLOWERS.items() for second in followers}
_SEGMENT = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_PIECE = re.compile(r"[A-Za-z0-9]+")
# Names that read as noise.
_TECHNICAL = re.compile(
    r"""
    (?:base|sha|aes|rsa|utf|int|float)(?:8|16|32|64|128|256|384|512) | pbkdf2 | hmac | ecdhe?
  | ecdsa | ed25519 | x509 | i18n | a11y | oauth2 | x86 | (?:amd|arm)64 | ipv[46] | html | https?
  | abcdef\w* | 0?1234567\w*
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Such as EVP_aes_128_cfb1: too terse for words, but no generator keeps to one case in each part.
_TERSE_NAME = re.compile(r"-?(?:(?:[a-z0-9]{1,10}|[A-Z0-9]{1,10})(?:[_.+/-]|$)){3,}")
# Except one that prints its output in even groups, as for a licence key.
_GROUPED = re.compile(r"\b(?:\w{4}(?:-\w{4}){3}|\w{5}(?:-\w{5}){2}|\w{6}(?:-\w{6}){2})\b")
# In a random token, half or more of the neighbours are ones that no word or number has. A name
# can come near that, so the more of it that reads as words, the more odd neighbours it is allowed.
_ODD_SHARE = 0.25
_ALLOWED_FOR_WORDS = 0.3


def looks_generated(token: str) -> bool:
    length = sum(map(len, _PIECE.findall(token)))
    if not length or (_TERSE_NAME.fullmatch(token) and not _GROUPED.search(token)):
        return False
    pieces = _PIECE.findall(_TECHNICAL.sub(" ", token))
    segments = [segment for piece in pieces for segment in _SEGMENT.findall(piece)]
    word_share = 1 - sum(len(segment) for segment in segments if not is_word(segment)) / length
    odd = len(segments) - len(pieces) + sum(map(_rare_pairs, segments))
    return odd > (_ODD_SHARE + _ALLOWED_FOR_WORDS * word_share) * (length - len(pieces))


def is_word(letters: str) -> bool:
    return (
        len(letters) >= 3
        and re.search("[aeiouy]", letters, re.IGNORECASE) is not None
        and _rare_pairs(letters) <= len(letters) // 6
    )


def _rare_pairs(segment: str) -> int:
    return 0 if segment.isdigit() else sum(p not in _COMMON for p in pairwise(segment.lower()))
