"""Finding tokens that look random. Each is taken for a secret unless it is plainly harmless.

No list of issuers' prefixes stays complete, so the lists here are of what may stay.
"""

import re
import string
from collections.abc import Iterator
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
_WORD_PIECE = re.compile(r"[A-Za-z0-9]+")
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
# In a random token, half or more of the adjacent pairs of characters occur in no word or number.
# A name can come near that, so the more of it that reads as words, the more odd pairs it may have.
_ODD_SHARE = 0.25
_ALLOWED_FOR_WORDS = 0.3
Span = tuple[int, int]

UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"

_SHORTEST = 16
_SHORTEST_WITH_SYMBOLS = 10
_SHORTEST_HEX = 28  # shorter ones name commits, builds and rows
_COMMIT = 40
_LONGEST_JUDGED = 200  # the start of a blob is as telling as all of it
_CONTEXT = 48

_IN_A_RUN = string.ascii_letters + string.digits + "+/_.~-"
_SYMBOLS = "!@#$%^&*"
_TO_CLASSES = bytes(
    ord("x" if chr(byte) in _IN_A_RUN else "!" if chr(byte) in _SYMBOLS else " ")
    for byte in range(256)
)
_RUN = re.compile(b"x" * _SHORTEST + b"x*")
_INNER_SYMBOL = re.compile(rb"!(?<=x!)!*x")
# Nearly every random token has one of these, and nearly no path or name.
_HINT = re.compile(r"[0-9][A-Za-z]|[A-Z](?<=[a-z].)[a-z]?[A-Z0-9]|[a-z]{14}|[A-Z]{14}|[A-Z][0-9]")
_PART = re.compile(r"[\w+~-]+", re.ASCII)
_PIECE = re.compile(rf"[A-Za-z0-9]{{{_SHORTEST},}}")
_HEX = re.compile(
    rf"{UUID}|[0-9a-f]{{{_SHORTEST_HEX},}}|[0-9A-F]{{{_SHORTEST_HEX},}}"
    r"|(?<![^\W_])(?:0x)?[0-9a-f]{7,27}(?![^\W_])",
    re.ASCII,
)
_JOINED_HEX = re.compile(f"(?:{_HEX.pattern})(?:[_-](?:{_HEX.pattern}))*", re.ASCII)
_ISSUER = re.compile(
    r"(?<![A-Za-z])(?i:sk|key|pat|api|token|secret)[_-](?:[a-z]{2,4}[_-])?$", re.ASCII
)
_PREFIX = re.compile(r"(?<![\w/.-])([A-Za-z]{4,5})[_-]$")
_GLUED = re.compile(
    r"(?:[^\W_](?<!0x)(?<!\\[nrt])|\b(?!git|rev|main|build|dev|tag)[A-Za-z][A-Za-z0-9]{1,5}[_-])$",
    re.ASCII,
)
_ESCAPE = re.compile(r"(?<=\\)(?:[bfnrt/]|u[0-9a-fA-F]{4})")
_PADDING = re.compile(r"(?:={1,2}(?![\w=])|(?<=[\w-]{40})=[A-Za-z0-9]+)?")  # or a check sum

_LABEL = re.compile(
    r"""
    (?: (?<![a-z]) (?: sha-?\d*(?:sum)? | md5(?:sum)? | h1 | hash(?:es)? | digest | checksum
                     | commit | revision | integrity | etag | fingerprint | container | image
                     | public[ _-]?key | ssh-rsa | ssh-ed25519 | nistp\d+ )
      | (?<!session)(?<!session[ _-])(?<!secret[ _-]) (?: (?<![a-z])id | (?-i:(?<=[a-z])I[dD]) )
      | ;base64 | 哈希值? | 校验[和值码] | 提交
    )
    (?:[ ](?:is|was|of|gives))? [ "'`\\:=,(/*是为：-]{0,6} $
    """,
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
_HARMLESS_RUN = re.compile(
    r"""
    (?:~|\.\.?|/(?:home|Users|root|tmp|var|private|usr|opt|nix|mnt|srv|etc|work\w*))/  # on disk
  | sha(?:1|256|384|512)-
  | //(?:www\.)?(?:(?:docs|drive)\.google\.com|notion\.so|figma\.com|github\.com|youtube\.com)/
  | .*\.(?:png|jpe?g|gif|svg|webp|mp4|pdf|woff2?|css|[cm]?js|tsx?|py|md|jsonl|whl|gguf|log)\.?$
    """,
    re.VERBOSE,
)
_HOST = re.compile(r"//[a-z0-9-]+(?:\.[a-z0-9-]+)+")
_PUBLIC_ID = re.compile(
    r"(?:msg|toolu|call|req|resp|run|thread|asst|file|chatcmpl|price|prod|cus|sub|evt|dpl|prj"
    r"|team|org|user)[_-][A-Za-z0-9]+|0x[0-9a-fA-F]{40}|GHSA(?:-\w{4}){3}|xn--[a-z0-9.-]+"
)
_LISTED_FILE = re.compile(r" [ *][\w./-]*\w\.\w")  # as sha256sum prints it
_STAND_IN = re.compile(r"your[_-]|example|placeholder|xxxxx", re.IGNORECASE)
# A word as people dress it up, such as Admin@12345 or G1nger$bread, and not Issue#12 or Outer$1.
_DRESSED_UP = re.compile(r"[A-Z](?=.*(?:[0-9][a-z]|[@!%^&*][0-9]{3}))[a-z0-9!@#$%^&*]+")
_PASSWORD_HAS = ("[a-z]", "[A-Z]", f"[0-9]|[{_SYMBOLS}].+[{_SYMBOLS}]")
# Escapes in an address, a date's format, an e-mail address, a version, a path or a variable.
_NO_PASSWORD = re.compile(
    r"%[0-9A-F]{2}[^%]{0,20}%[0-9A-F]{2}|%2[0F]|%[Yymd][._-]?%[Yymd]"
    r"|@[\w-]+\.\w|@v?\d+\.|@[0-9a-f]{7}|/|\$[A-Z]+_|&\w+="
)


def random_tokens(text: str, narrow: bytes) -> Iterator[Span]:
    """Where the random tokens lie. `narrow` is the text with one byte for each character."""
    classes = narrow.translate(_TO_CLASSES)
    for run in _RUN.finditer(classes):
        start, end = _past_escape(text, run.start()), run.end()
        if not _HINT.search(text, start, end) or _HARMLESS_RUN.match(text, start, end):
            continue
        if not _is_labelled(text, start):
            host = _HOST.match(text, start, end)
            yield from _in_run(text, host.end() if host else start, end)
    yield from _with_symbols(text, classes)


def looks_generated(token: str) -> bool:
    length = sum(map(len, _WORD_PIECE.findall(token)))
    if not length or (_TERSE_NAME.fullmatch(token) and not _GROUPED.search(token)):
        return False
    pieces = _WORD_PIECE.findall(_TECHNICAL.sub(" ", token))
    segments = [segment for piece in pieces for segment in _SEGMENT.findall(piece)]
    word_share = 1 - sum(len(segment) for segment in segments if not _is_word(segment)) / length
    odd = len(segments) - len(pieces) + sum(map(_rare_pairs, segments))
    return odd > (_ODD_SHARE + _ALLOWED_FOR_WORDS * word_share) * (length - len(pieces))


def _is_word(letters: str) -> bool:
    return (
        len(letters) >= 3
        and re.search("[aeiouy]", letters, re.IGNORECASE) is not None
        and _rare_pairs(letters) <= len(letters) // 6
    )


def _rare_pairs(segment: str) -> int:
    return 0 if segment.isdigit() else sum(p not in _COMMON for p in pairwise(segment.lower()))


def _in_run(text: str, start: int, end: int) -> Iterator[Span]:
    """Hexadecimal looks random whatever it is, so it is judged apart from what lies around it."""
    spans: list[Span] = []
    for numbers in _JOINED_HEX.finditer(text, start, end):
        spans += _generated(text, start, numbers.start())
        if any(_is_secret_hex(text, number) for number in _HEX.finditer(text, *numbers.span())):
            spans.append(numbers.span())
        start = numbers.end()
    for first, last in (*spans, *_generated(text, start, end)):
        if not (_is_labelled(text, first) or _STAND_IN.search(text, first, last)):
            padding = _PADDING.match(text, last)
            yield first, padding.end() if padding else last


def _is_secret_hex(text: str, number: re.Match[str]) -> bool:
    digits, before = number[0], _before(text, number.start())
    if len(digits) < _SHORTEST_HEX or digits.isdigit() or len(set(digits)) < 6:
        return False
    prefix = _PREFIX.search(before)
    if _ISSUER.search(before) or (prefix and (prefix[1].isupper() or not _is_word(prefix[1]))):
        return True
    if "-" in digits or _LISTED_FILE.match(text, number.end()):
        return False
    return len(digits) != _COMMIT or _GLUED.search(before) is not None


def _generated(text: str, start: int, end: int) -> Iterator[Span]:
    if end - start < _SHORTEST:
        return
    for first, last in _between_words(text, start, end):
        token = text[first:last]
        if _PUBLIC_ID.fullmatch(token):
            continue
        # A wordy prefix can outweigh a short random end.
        if _is_long_and_random(token) or any(map(_is_long_and_random, _PIECE.findall(token))):
            yield first, last


def _between_words(text: str, start: int, end: int) -> Iterator[Span]:
    """A slash or a dot may lie within a token. Only a plain word beside it shows that it ends."""
    span: Span | None = None
    for part in _PART.finditer(text, start, end):
        if not _is_plain(part[0]):
            span = (span[0] if span else part.start(), part.end())
        elif span and len(part[0]) > 3:
            yield span
            span = None
    if span:
        yield span


def _is_plain(part: str) -> bool:
    words = re.split("[_-]", part)
    return all(word[1:].islower() and word.isalpha() and _is_word(word) for word in words) or (
        len(part) <= 3 and part.islower()
    )


def _is_long_and_random(token: str) -> bool:
    return len(token) >= _SHORTEST and looks_generated(token[:_LONGEST_JUDGED])


def _with_symbols(text: str, classes: bytes) -> Iterator[Span]:
    """Find generated passwords, which have both cases, a symbol, and a digit or second symbol."""
    end = 0
    while symbol := _INNER_SYMBOL.search(classes, end):
        start = _past_escape(text, classes.rfind(b" ", 0, symbol.start()) + 1)
        if (end := classes.find(b" ", symbol.start())) < 0:
            end = len(classes)
        token = text[start:end].rstrip(".")
        if (
            _SHORTEST_WITH_SYMBOLS <= len(token) <= _LONGEST_JUDGED
            and all(re.search(kind, token) for kind in _PASSWORD_HAS)
            and not _NO_PASSWORD.search(text, start, end + 1)
            and (looks_generated(token) or _DRESSED_UP.fullmatch(token))
        ):
            yield start, start + len(token)


def _past_escape(text: str, start: int) -> int:
    """In JSON, the letters after a backslash are not the token's, and must stay."""
    escape = _ESCAPE.match(text, start)
    return escape.end() if escape else start


def _is_labelled(text: str, start: int) -> bool:
    return _LABEL.search(text, max(0, start - _CONTEXT), start) is not None


def _before(text: str, start: int) -> str:
    return text[max(0, start - _CONTEXT) : start]
