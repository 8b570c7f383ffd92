"""The shapes that leave little doubt of a secret, and what only looks like one.

Boundaries are ASCII throughout, because Chinese puts no space before or after a secret.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from lessond.text.redaction.values import is_literal

MARKER = "[redacted"

# Credentials that name their issuer. Each lies within one run of these characters.
ISSUED_CHARACTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.:"
SHORTEST_ISSUED = 20
ISSUED = re.compile(
    r"""
    (?<! [^\W_] (?<!\\[nrt]) )  # after no letter or digit, unless it ends an escape
    (?:
        (?P<api_key>
            sk-[\w-]{20,} | [sr]k_(?:live|test)_\w{16,} | (?:gsk_|xai-|pplx-|whsec_)[^\W_]{24,}
          | AIza[\w-]{30,} | A[KS]IA[A-Z0-9]{16}\b | LTAI[^\W_]{16,} | AKID[^\W_]{28,}
          | SG\.[\w-]{20,24}\.[\w-]{30,}
        )
      | (?P<token>
            (?:gh[pousr]|hf|npm|dop_v1|shpat)_[^\W_]{30,} | github_pat_\w{30,}
          | (?:glpat-|xox[abeprs]-|xapp-|pypi-Ag|ya29\.)[\w-]{18,}
          | (?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*
        )
      | (?:bot)? (?P<bot_token> \d{6,12}:[\w-]{34,35}) (?![\w-])
    )
    """,
    re.ASCII | re.VERBOSE,
)


@dataclass(frozen=True)
class Shape:
    """A secret that its context gives away."""

    kind: str
    cues: tuple[str, ...]  # lower case; all digits are alike here, as are space and hyphen
    source: str  # matches at a cue; the last group that took part is the secret
    is_real: Callable[[str], bool]
    reach: int = 0  # if set, it is looked for anywhere this close to a cue, on either side

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        # Compiling them all would add a tenth of a second to every command.
        return re.compile(self.source, re.ASCII | re.IGNORECASE)


_PLACEHOLDER = re.compile(
    r"""
    ^(?: [<{\[(%/~&=-] | \$[A-Za-z_{(] | \$\d$ | \.{1,2}/ | \w+:// )
  | your[_ -] | [_-]here$ | example | placeholder | dummy | change_?me | xxxx | \*\*\* | \.\.\.
  | \$\{ | \{\{
  | ^[A-Za-z_][\w.]*(?:[(\[]|<\w) | ^[A-Za-z_]+(?:[?!]?\.[A-Za-z_]\w*)+!?$  # code
  | ^(?-i:[A-Z][A-Z0-9]{0,9}(?:_[A-Z0-9]{1,12})+)$  # the name of a variable
  | ^[a-z]+\d{0,3}(?:_[a-z]+\d{0,3})*_?(?:token|key|secret)s?$  # or of a type
  | ^0x[0-9a-f]{40}$  # the public address of a "token" on a blockchain
    """,
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
# Such as "S3/CloudFront".
_ALTERNATIVES = re.compile(r"(?:(?:(?:[A-Z]?[a-z]{2,12}){1,3}+|[A-Z]{1,5}\d?)(?:/|$)){2,}")
_TECHNICAL_NAME = re.compile(
    r"(?:base|sha|aes|rsa|hs|rs|utf|int|float|win|ed|x|iso|rfc|http)\d\d|i18n|a11y|\dT\d\d",
    re.IGNORECASE,
)
# A word in the place of a password that may as well describe or name it.
_REMARK = re.compile(
    r"[a-z]+(?:ed|ing|ble|ly)|[a-z_]*(?:password|passwd)[a-z_]*|argon2\w*|sha-?\d+", re.IGNORECASE
)


def is_random(value: str) -> bool:
    """Whether a value could have been generated, as keys are, rather than named."""
    if len(value) < 10 or " " in value or _PLACEHOLDER.search(value) or _lists_names(value):
        return False
    if re.search(r"\d", value):
        return any(map(str.isalpha, value))
    # Without a digit, only restless changes of case tell a key from camelCase.
    return len(re.findall(r"[a-z][A-Z]", value)) * 5 > len(value) >= 16


def _lists_names(value: str) -> bool:
    return "/" in value and _ALTERNATIVES.fullmatch(value) is not None


def _is_password(value: str) -> bool:
    return is_literal(value) and not (_PLACEHOLDER.search(value) or _REMARK.fullmatch(value))


def _is_more_than_a_word(value: str) -> bool:
    return _is_password(value) and re.search(r"[\d@#$%^&*+]|!.", value) is not None


def _is_made_up(value: str) -> bool:
    """Whether it mixes cases and digits as people do for a password, and for little else."""
    is_mixed = all(re.search(kind, value) for kind in ("[a-z]", "[A-Z]", r"\d.*[\d!@#%^*]"))
    return is_mixed and not (_TECHNICAL_NAME.search(value) or _PLACEHOLDER.search(value))


def _is_card(value: str) -> bool:
    digits = [int(digit) for digit in reversed(value) if digit.isdigit()]
    luhn = sum(digits[::2]) + sum(sum(divmod(digit * 2, 10)) for digit in digits[1::2])
    lengths = {"3": (15, 16), "6": (16, 19)}.get(value[0], (16,))  # Amex and UnionPay differ
    return luhn % 10 == 0 and len(digits) in lengths


def _is_chinese_id(value: str) -> bool:
    """ISO 7064 MOD 11-2."""
    digits = [10 if digit in "xX" else int(digit) for digit in reversed(value)]
    return sum(digit << place for place, digit in enumerate(digits)) % 11 == 1


def _has_key_material(value: str) -> bool:
    return re.search(r"[A-Za-z0-9+/]{20}", value) is not None


QUOTED = r"""\\?["'`“‘「]([^\s"'`“”‘’「」\\][^\n"'`“”‘’「」\\]{0,2000}+)\\?["'`”’」]"""
# Printable ASCII up to a quote or a separator, less the punctuation that ends a sentence.
_BARE = r"""((?:[!#-%(*+\-/-:<-\[^_a-{}~]|[.,;&)]++(?=[\w!@#$%^*])(?!\w{1,40}=)|\.{3,}+)++)"""
_VALUE = f"(?:{QUOTED}|{_BARE})"
ASSIGNED = r"""(?:\\?["']\]?|\*\*)?[ \t]{0,8}(?:=>|:=|[:=：])(?:\*\* )?[ \t]{0,8}"""
IS_IN_CHINESE = r" ?(?:就?是|[为為]|(?:[改换換设設]|[设設][置定])[成为為了]了?|[:=：])[ :：]{0,3}"
IS = r"(?: (?:for|of|to|on) (?:[\w.@-]{1,40} ){0,2}[\w.@-]{1,40})? (?:is|was|to)(?: now)?:? "
_GIVEN = f"(?:{ASSIGNED}|{IS}|{IS_IN_CHINESE}| )"

_PASSWORD = (
    r"(?:pass(?:word|wd|phrase|code)|(?<![a-z])pass(?==|[\"'](?! :))|pwd|(?<!\w)pw(?= ?[:=]))"
)
PASSWORD_CUES = ("pass", "pw")
_CLOSES_A_CLAUSE = r"(?=[.,;!]?(?:\n|\Z)|[.,;] )"
_KEY_OWNERS = ("api", "access", "secret", "private", "auth", "app", "master", "encryption")
_KEY = "(?:{})key".format("|".join(f"(?<={name})|(?<={name}[ _-])" for name in _KEY_OWNERS))
# A number that is not part of a name, a decimal or a longer number.
_NUMBER = r"(?<![\w/-])(?<!\d\.)({})(?![\w-]|\.\d)"

SHAPES = (
    Shape(
        "private key",
        ("     begin ",),
        # The body is matched by its look, since a pasted key is often cut off before its end line.
        r"(-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:[\s>\"',]*+(?:\\[rn]|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*+"
        r"|[a-z0-9+/=]{16,}+|[a-z0-9+/=]++(?=[\r\n\\\"']| ?-----|\Z)))*+"
        r"(?:\s*+-----END [A-Z0-9 ]{0,40}-----)?)",
        _has_key_material,
    ),
    Shape(
        "password",
        ("://",),
        r"://[\w.%+@-]{0,100}:([!$-.0-;=@-~]{1,200})@(?=[\w\[])",
        _is_password,
    ),
    # Wherever a value is certain to follow, even a plain word is a password.
    Shape(
        "password",
        PASSWORD_CUES,
        f"{_PASSWORD}(?:{ASSIGNED}|{IS}){QUOTED}"
        f"|(?:(?-i:PASSWORD|PASSWD|(?<=_)PASS|(?<=_)PWD)=|(?<=--)password[= ]){_VALUE}"
        f"|(?:(?<=my )|(?<=the )|(?<=our ))password{IS}(?<! to )([a-z]++){_CLOSES_A_CLAUSE}"
        f"|(?<=\\w )(?<!if )(?<! a )(?<!no )password is ([a-z]++){_CLOSES_A_CLAUSE}"
        f"|passphrase is ((?:(?!not |in |to |for )[a-z]++ ){{3,7}}[a-z]++){_CLOSES_A_CLAUSE}",
        _is_password,
    ),
    Shape(
        "password",
        PASSWORD_CUES,
        f"{_PASSWORD}(?:{ASSIGNED}|{IS}|{IS_IN_CHINESE}){_VALUE}",
        _is_more_than_a_word,
    ),
    Shape(
        "password",
        ("密码", "密碼", "口令"),
        f"..(?:{IS_IN_CHINESE}{_VALUE}| ?(?=[a-z]{{0,40}}\\d){_BARE})",
        _is_password,
    ),
    Shape(
        "password",
        ("mysql", "pass", "curl "),
        r"(?:mysql[^\n|;&]{0,120}? (?-i:-p)|(?<=ssh)pass -p ?"
        rf"|curl[^\n|;&]{{0,200}}? (?-i:-u|--user) [\"']?[\w.@-]{{1,80}}:){_VALUE}",
        _is_password,
    ),
    Shape(
        "password",
        ("password", "login is", "credentials are", "密码", "密碼"),
        r"(?<![\w./:=#$%@+&?\\-])([a-z0-9][a-z0-9!@#%^*]{7,31}+)(?![\w(=/-]|[.:]\w)",
        _is_made_up,
        reach=100,
    ),
    Shape(
        "password",
        ("pin ", "pin:"),
        rf"(?<!\w)(?:(?-i:PIN)|pin (?=code|number))(?: ?code| ?number)?{_GIVEN}(\d{{4,8}})\b",
        str.isdigit,
    ),
    Shape(
        "token",
        ("hooks.slack.com/", "/api/webhooks/"),
        r"(?:hooks\.slack\.com/services/T\w++/B\w++|/api/webhooks/\d++)/([\w-]{20,})",
        is_random,
    ),
    Shape("api key", ("key",), f"(?:{_KEY}|(?<=_)(?-i:KEY)){_GIVEN}{_VALUE}", is_random),
    Shape("api key", ("密钥", "密鑰", "秘钥", "金鑰"), f"..{_GIVEN}?{_VALUE}", is_random),
    Shape("secret", ("secret",), f"secret{_GIVEN}{_VALUE}", is_random),
    Shape("token", ("token",), f"token{_GIVEN}{_VALUE}", is_random),
    Shape("token", ("令牌",), f"..{_GIVEN}?{_VALUE}", is_random),
    Shape(
        "token",
        ("bearer ", "ion: basic "),
        r"(?:bearer|ion: basic) ([\w.~+/=-]*[\w=])",
        is_random,
    ),
    Shape(
        "card number",
        ("0000 0000", "0" * 15),
        _NUMBER.format(
            r"(?=[3-6]|2[2-7])(?:\d{15,19}"
            r"|62\d\d(?:[ -]\d{4}){3}[ -]\d{3}|\d{4}(?:[ -]\d{4}){3}|\d{4}[ -]\d{6}[ -]\d{5})"
        ),
        _is_card,
    ),
    Shape(
        "national id",
        ("0" * 15,),
        _NUMBER.format(r"[1-8]\d{5}(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d{4}[\dx]"),
        _is_chinese_id,
    ),
    # These have no check digit, or are too short for it to be telling, so they need their name.
    Shape(
        "national id",
        ("ssn", "social security", "national insurance", "passport", "身分證", "身份證", "护照"),
        r"(?<![\w-])((?-i:[A-Z]{1,2} ?)?\d(?: ?\d){5,8}(?-i: ?[A-D])?)(?![\w-])",
        lambda value: sum(map(str.isalnum, value)) >= 9,
        reach=40,
    ),
    Shape(
        "national id",
        ("000 00 0000",),
        _NUMBER.format(r"\d{3}-\d\d-\d{4}"),
        lambda value: re.match(r"(?!000|666|9)...-(?!00)..-(?!0000)", value) is not None,
    ),
)
