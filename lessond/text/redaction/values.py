"""Whether what stands in a secret's place is a secret, or a name, a stand-in or a remark.

These err towards "secret". The stricter tests, by which a skill may be faulted, are in `shapes.py`.
"""

import re

from lessond.text.redaction.random_tokens import UUID, looks_generated

_NOUN = r"(?:pass(?:word|wd|phrase)?|pwd?|secret|token|key|hash|credentials?)"
_STAND_IN = re.compile(
    rf"""
    ^(?: <[a-z/][\w/ -]*(?:>\W*)?$ | \{{[\w. ]*(?:\}}\W*)?$ | \[[a-z _-]*(?:\]\W*)?$
       | \$[{{(] | \$\d$
       | \$env: | %(?:[a-z]$|\(\w+\)|\w+%$) | \w+://[^@]*$ | --[a-z-]+(?:=|$)
       | [ -/:-@\[-`{{-~•●…]+$
       | [&*!][a-z_.]*{_NOUN}$ | !(?:vault|secret|env|ref|sub)$ )
  | ^\$?(?-i:[A-Z][A-Z0-9]{{0,11}}(?:_[A-Z0-9]{{1,14}})+)$ | ^\$(?-i:[A-Z]+)$  # variables
  | ^\$(?:\w+_|db|my|new|admin|root|user|api|sql|pg)?{_NOUN}$ | ^\$[a-z]+(?:_[a-z]+|->\w+)+$
  | ^(?:~|\.\.?|/(?:home|Users|root|tmp|var|usr|opt|mnt|srv|etc|run|dev|app|work\w*))(?:/|$)
  | ^(?-i:(?:/[a-z_.-]+){{2,}}/?)$ | ^0x[0-9a-f]{{40}}$
  | your[_ -] | [_-]here$ | example | placeholder | dummy | change_?me | xxxx | xxx$ | \*\*\*
  | \.\.\. | \$\{{ | \{{\{{ | ^(?:the[_ -]|my[_ -])?{_NOUN}$
    """,
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
_CODE = re.compile(
    rf"""
    ^[(!]*[A-Za-z_]{{3,}}\d?(?:[?!]?\.\w+)*(?:[(\[](?:[A-Za-z_$.(\[\])]*|\d\W*)$|<\w)
  | ^[A-Za-z_]\w*(?:[?!]?\.\w+)+[(\[]
  | ^(?i:self|this|process|os|env|req|request|config|settings|args|data|user|form|var|e)\.\w
  | ^[a-z]+(?:[._-][a-z]+)*(?:[._-]{_NOUN}|(?=[A-Z])(?i:{_NOUN}))!?$
  | ^[A-Za-z_.?]+\.\w*(?i:{_NOUN}|value)\w*!?$ | ^{_NOUN}(?:_[a-z]+|[A-Z][a-z]+)$
  | ^\([a-z]*$ | ^[A-Za-z]+\.(?:string|str|text)\b
    """,
    re.ASCII | re.VERBOSE,
)
# What people and programs say about a secret, in the place where its value could stand.
_REMARK_LIST = """
    1password above absent again also always anything argon2 argon2id auth authentication available
    await bad base64 based bcrypt bearer below bitwarden blank bool boolean both broken bytes
    camelcase changed char correct default different disabled done either else empty enabled
    encrypted enough error everywhere expired failed false field fields fine first forgotten from
    given gone good hashed here hidden important incorrect input insecure instead integer invalid
    just keepass keychain keyring lastpass later localstorage login long lost manager managers
    mandatory masked maybe missing must needed never none nothing null number object okay once only
    optional otherwise plain plaintext present private prompt protected protection provided public
    read redacted removed required reset right safe same scrypt secretbytes secretstr secure sent
    sessionstorage sha1 sha256 sha512 short should shown simple somewhere still stored string strong
    text that then there this true twice unchanged undefined unique unknown unsafe unset valid
    varchar vault visible weak what when where which with without write written wrong
"""
_REMARKS = frozenset(_REMARK_LIST.split())
_DESCRIBES = re.compile(r"[a-z-]{2,}(?:ed|ing|[ai]ble|ive|ous|ful|less|ary|tion)", re.IGNORECASE)
_SMALL_WORD = re.compile(
    r"\b(?:an?|the|it|is|are|be|to|in|of|for|and|or|not|no|you|we|use|never|always|must)\b"
)
_FILE_OR_METHOD = re.compile(
    r"\.(?:ya?ml|json|toml|env|txt|md|py|[jt]s|ini|conf)$"
    r"|^(?:aes|sha|rsa|md5|pbkdf|hmac|utf|scram|oauth)(?![a-z])|^\d+[-+]?[a-z]{1,12}$",
    re.IGNORECASE,
)
# A name this long would have a capital or a separator after its number.
_JUMBLE = re.compile(r"(?=.*[0-9][a-z])[A-Za-z0-9]{16,}")
_IDENTIFIER = re.compile(r"[a-z]+(?:_[a-z]+)+|[A-Za-z][a-z]+(?:\d*[A-Z][a-z]{2,})+T?")
_HEX = re.compile(rf"{UUID}|(?:0x)?(?=\d*[a-f])[0-9a-f]{{12,}}|\d{{16,}}", re.IGNORECASE)


def is_literal(value: str) -> bool:
    """For a place where no code can stand, such as between quotes."""
    is_remark = value.lower().rstrip(":!?") in _REMARKS
    return len(value) >= 4 and not is_remark and not _STAND_IN.search(value)


def is_setting(value: str) -> bool:
    """For the place after a name and a colon or an equals sign, which may be in a program."""
    return is_literal(value) and not _CODE.search(value)


def is_key_setting(value: str) -> bool:
    """Programs pass keys about under many names, and people seldom make a key of words."""
    return is_setting(value) and not _IDENTIFIER.fullmatch(value)


def is_told(value: str) -> bool:
    """For a place in a sentence, where "expired" or "configurable" would fit as well."""
    return is_setting(value) and not _DESCRIBES.fullmatch(value)


def is_phrase(value: str) -> bool:
    """Whether words were strung together for a passphrase, and make no sentence."""
    words = value.lower().split()
    remarks = sum(word in _REMARKS for word in words)
    return remarks <= len(words) // 4 and not _SMALL_WORD.search(value.lower())


def is_more_than_a_name(value: str) -> bool:
    """Whether it has both letters and what people add to them to make a password."""
    return (
        len(value) >= 6
        and re.search(r"[A-Za-z]", value) is not None
        and re.search(r"\d|[!@#$%^&*]", value) is not None
        and is_setting(value)
        and not _FILE_OR_METHOD.search(value)
    )


def is_noise(value: str) -> bool:
    """Whether it was generated. After a word such as "key", a UUID or a hash is no less so."""
    if len(value) < (10 if value.isalpha() else 8) or " " in value or not is_setting(value):
        return False
    return bool(_HEX.fullmatch(value) or _JUMBLE.fullmatch(value)) or looks_generated(value[:200])
