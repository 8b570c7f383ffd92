"""The places in sentences, settings, commands and addresses where a secret is likely to stand.

What is found here is redacted, but is too often harmless to count against a skill.
"""

from lessond.text.redaction.shapes import ASSIGNED, IS, IS_IN_CHINESE, PASSWORD_CUES, QUOTED, Shape
from lessond.text.redaction.values import (
    is_key_setting,
    is_literal,
    is_more_than_a_name,
    is_noise,
    is_phrase,
    is_setting,
    is_told,
)

# Printable ASCII up to a quote, the next setting or the punctuation that ends a sentence.
_BARE = (
    r"(?![=>|])((?:[!#-%(*+\-/-:=-\[^_a-{~]|<(?!/)"
    r"|[.,;&)\]}|]++(?=[\w!@#$%^*(\[{+=/~-])(?![\w ]{1,40}=)|\.{3,}+){1,2000}+)"
)
# A closing quote is no opening one, as in the JSON ["password:", "next"].
_QUOTED = rf"""(?!\\?["'`][,:;)\]}}](?:[\s"'\]}}]|$)){QUOTED}"""
_VALUE = f"(?:{_QUOTED}|{_BARE})"
_LINE_END = r"(?=[ \t`*]{0,8}(?:\r?\n|\Z))"
_NEXT_LINE = r"[ \t*]{0,8}(?:\r?\n[ \t>]{0,12}){1,3}(?:```\w{0,12}\r?\n)?"
_CLAUSE_END = rf"(?:(?=[，。；]|[,.;] )|\.?{_LINE_END})"
# A word with more words after it begins a remark, unless they start something new.
_NO_SENTENCE = (
    r"(?![a-z'-]{1,20}+ (?!(?:and|but|so|then|for|on|if|please|btw|now)\b|\w{1,20} ?[:=])[a-z\d])"
)
_NO_WORD = r"(?![a-z-]++(?![\w!@#$%^&*]))"

_PASSWORD = (
    r"(?:pass(?:word|wd|phrase|code)|(?<![a-z])pwd?|(?-i:(?<=[a-z])P(?:ass|wd))"
    r"|(?<=db)pass|(?<=smtp)pass|(?-i:pass)(?==)"
    r"|(?:(?<=[_.])pass|(?:(?<![ -~])|(?<=[,;/ ] )|(?<=--))(?-i:pass))(?!_[a-z]))"
)
_IN_CHINESE = r"(?:密[码碼]|口令|授[权權][码碼])"
_CHINESE_CUES = ("密码", "密碼", "口令", "授权码", "授權碼")
# The rest of a name, unless it makes that the name of something about the secret.
_REST = (
    r"(?:(?:[_-]?(?:key|base)|\d{1,2}|_(?!url|uri|file|path|dir|name|id|ttl|len|type|count|limit"
    r"|size|expir|time|header|field|prefix|policy|min|max|reset|label|input|error|requir|enabl"
    r"|endpoint|provider|algo|method|auth|round|regex|pattern|hint|manager|ref|arn|env|command"
    r"|cmd|hash|store|backend|mode|source|usage|budget|valid|scope|version|region|encod)"
    r"[a-z0-9]{1,12}+){0,3})"
)
_KEY_CUES = ("key", "secret", "token", "cred", "auth", "salt", "sig", "pass", "pw", "_pat", "login")
_KEY = (
    r"(?:(?:(?<![a-z])|(?-i:(?=[A-Z])))(?:key|cred(?:ential)?|auth(?:orization)?|salt|pwd?)"
    r"|_pat|(?<=\w )login(?= [0-9a-f]{40}\b)"
    r"|(?<=api)key|(?<=app)key|(?<=[?&])sig(?:nature)?|secret|token|pass(?:word|wd|phrase))"
    r"s?(?-i:(?![a-z]))"
)
_KEY_IN_CHINESE = ("密钥", "密鑰", "秘钥", "金鑰", "令牌", "凭证", "憑證", "私钥", "激活码")
_OWNED_KEY = "(?:{})key".format(
    "|".join(
        f"(?<={owner})|(?<={owner}[_-])"
        for owner in ("api", "access", "private", "auth", "master", "encryption", "signing", "hmac")
    )
)
# The few words between a noun and its value. They may not name a hash or an id, or end a sentence.
_FEW_WORDS = r"(?:(?!commit|sha\b|hash|(?<![a-z])id\b|session|[.?!] )[^\n\0。\"]){0,50}?"
_LEAD_IN = rf"(?:{ASSIGNED}(?:{_NEXT_LINE})?|{_NEXT_LINE}| is:? |[\u4e00-\u9fff，]:? ?| -+>? )"

_ARGUMENTS = r"(?:(?![,.] )[^\n|;&]|(?<=\\)\n){0,200}?"
_NO_PORT_OR_PRIORITY = (
    r"""(?![\d:.]++(?:/\w+)?(?![^\s;,)`'"])|(?:err|warning|info|debug|notice|crit)\b|-)"""
)
# Each with the flag that takes its password.
_PROGRAMS = {
    "mysql": "-p",
    "mariadb": "-p",
    "7z": "-p",
    "rar ": "-h?p",
    "mongo": "-p ?",
    **{f"{program} login": "-p[ =]?" for program in ("docker", "podman", "registry", "az", "oc")},
    "sshpass": "-p ?",
    "cqlsh": "-p ",
    "redis-cli": "-a ",
    "valkey-cli": "-a ",
    "ldap": "-w ?",
    "sqlcmd": "-P ?",
    "zip ": "-P ?",
    "mosquitto": "-P ",
    "ipmitool": "-P ",
    "smbclient": r"-U ?[\w\\/.]{1,40}%",
    "curl ": r"""(?:-u ?|--user )["']?[\w.@-]{1,80}:""",
}


def _password(cues: tuple[str, ...], source: str) -> Shape:
    return Shape("password", cues, source, is_literal)


_IN_SETTINGS = (
    # In quotes, in a variable of the shell or in a connection string, no code can stand.
    _password(
        PASSWORD_CUES,
        rf"{_PASSWORD}{_REST}(?:{ASSIGNED}|{IS}|{IS_IN_CHINESE})(?:[NE](?='))?{_QUOTED}"
        rf"|(?-i:(?:PASSWORD|PASSWD|PASS|PWD)(?=[A-Z0-9_]{{0,40}}=)){_REST}={_BARE}"
        r"|(?<=;)(?:password|pwd)=(?:\{([^\n}]{1,100})\}|([^\n;\"\\]{1,100});)",
    ),
    # Such as "password: sunshine", and not "password: never log it".
    Shape(
        "password",
        PASSWORD_CUES,
        rf"{_PASSWORD}{_REST}(?:=|{ASSIGNED}{_NO_SENTENCE}){_BARE}",
        is_setting,
    ),
    # A passphrase of several words.
    Shape(
        "password",
        PASSWORD_CUES,
        rf"{_PASSWORD}{ASSIGNED}(?<!=)((?:[a-z]{{3,12}} ){{2,7}}[a-z]++){_LINE_END}",
        is_phrase,
    ),
    # The same two cases for names such as JWT_SECRET, whose value people also make up.
    Shape(
        "secret",
        ("secret", "token", "key"),
        rf"(?:secret|{_OWNED_KEY}|(?<=_)token){_REST}{ASSIGNED}{_QUOTED}"
        rf"|(?-i:(?=[A-Z0-9_]{{3,40}}=))(?:secret|token|{_OWNED_KEY}){_REST}=(?!\d+\b){_BARE}",
        is_literal,
    ),
    Shape(
        "secret",
        ("secret", "key", "token", "cred", "salt"),
        rf"(?:(?<![a-z] )secret|(?<=_)(?:credentials|salt)|{_OWNED_KEY}|(?<=_)token){_REST}"
        rf"(?:=|: {_NO_SENTENCE})(?!\d+\b){_BARE}",
        is_key_setting,
    ),
    # The name and the value stand apart: in XML, a list of variables, a call or a Dockerfile.
    _password(
        (*PASSWORD_CUES, "secret"),
        rf"(?:{_PASSWORD}|secret){_REST}(?:>([^\n<>]{{1,200}})</"
        rf"|\\?\"?(?: value=|,?\s{{1,20}}\\?\"?value\\?\"?: )(?!\{{){_VALUE})"
        rf"|(?-i:PASSWORD|SECRET){_REST}\\?[\"'], ?{_QUOTED}\)"
        rf"|(?:(?<=set)|(?<=with)|(?<=\.)|(?<== ))password\({_QUOTED}\)"
        rf"|password ?= ?(?:crypt|md5|sha\d)\({_QUOTED}"
        rf"|(?:(?<=_)(?-i:PASSWORD)|(?<=require)pass|(?<=smtp)pass) "
        rf"{_NO_SENTENCE}{_BARE}{_LINE_END}",
    ),
    # A pair of arguments: the user, then the password.
    _password(
        ("auth", "login("),
        rf"""(?:auth ?=? ?|login)\(\\?["'][^\n"']{{1,80}}["'], ?{_QUOTED}\)""",
    ),
)
_IN_SQL = (
    _password(
        ("password", "identified "),
        rf"(?-i:PASSWORD) E?{_QUOTED}|password for \S{{1,80}} ?= ?{_QUOTED}"
        rf"|(?-i:IDENTIFIED)(?: with \w{{1,40}})? by {_VALUE}",
    ),
    # In lower case these words could be prose, so they need the start of a statement.
    Shape(
        "password",
        ("password", "identified "),
        r"\b(?:(?:create|alter) (?:user|role|login)|grant|options) [^;]{0,150}?"
        rf"(?:password E?{_QUOTED}|identified(?: with \w{{1,40}})? by (?:{_QUOTED}|{_BARE};))",
        is_literal,
        reach=200,
    ),
)
_IN_SENTENCES = (
    # A user's name and a password, with nothing to say which is which.
    Shape(
        "password",
        ("cred", "login", "密码", "密碼"),
        rf"(?:(?:creds|credentials|login)(?:{IS}| are:? |: |:?{_NEXT_LINE})"
        rf"|{_IN_CHINESE}{IS_IN_CHINESE})"
        rf"[\w.@-]{{2,60}}(?: / |(?:[/:]|{_NEXT_LINE}){_NO_WORD}(?=\S{{0,40}}[\d!@#$%]))"
        rf"{_NO_SENTENCE}(?![\w.-]*[/:]){_BARE}",
        is_told,
    ),
    # Chinese has no English word to say about a key, so a long one is the key.
    Shape(
        "token",
        ("key", "secret", "token"),
        rf"{_KEY}(?= ?[^\0-~]){IS_IN_CHINESE}((?-i:[a-z0-9]{{12,64}}))(?![!-~])",
        is_told,
    ),
    # Such as "the password is sunshine", and not "never write the password to disk".
    Shape(
        "password",
        PASSWORD_CUES,
        rf"{_PASSWORD}(?:(?![^\n]{{0,130}}? to \w)|(?= is| was))"
        rf"(?:{IS}|'s ){_NO_SENTENCE}{_BARE}"
        rf"|{_PASSWORD}(?:{IS_IN_CHINESE}| -+>? ){_NO_SENTENCE}{_BARE}"
        rf"|(?:(?<=with )|(?<=use )|(?<=using ))password {_NO_SENTENCE}{_BARE}"
        rf"|(?:(?:(?<=, )|(?<=，)|(?<=and the ))password "
        rf"|{_PASSWORD} (?:for|of|to|on) [^\n:.]{{1,40}}: ){_BARE}{_CLAUSE_END}",
        is_told,
    ),
    # After Chinese, an English word is seldom a description, whatever it ends in.
    Shape(
        "password",
        PASSWORD_CUES,
        rf"{_PASSWORD} ?[\u4e00-\u9fff]{{0,6}}[是为為成]了?[:： ]{{0,2}}{_BARE}{_CLAUSE_END}",
        is_setting,
    ),
    # After these verbs, "to" does bring a value.
    Shape(
        "password",
        ("password",),
        rf"\b(?:(?:set|reset|changed?|updated?) (?:[\w'-]{{1,20}} ){{0,3}}password{IS}"
        rf"|(?:login|username|user(?= root| admin)):? \S{{1,40}} (?:and )?pass(?:word)? )"
        rf"{_NO_SENTENCE}{_BARE}",
        is_told,
        reach=60,
    ),
    # Alone on the next line, or straight after the Chinese word.
    Shape(
        "password",
        (*PASSWORD_CUES, *_CHINESE_CUES, "secret", "key", "token"),
        rf"(?:(?:{_PASSWORD}|{_IN_CHINESE})[^\n:：.。]{{0,40}}(?:[:：]|below\.?)"
        r"|(?<![ -~])password|(?<=my )(?:secret|key|token):)"
        rf"{_NEXT_LINE}`?{_BARE}(?<!:){_LINE_END}"
        rf"|{_IN_CHINESE}(?:{IS_IN_CHINESE}{_VALUE}| ?{_BARE}(?=[，。；,]|{_LINE_END}))",
        is_setting,
    ),
    # After a looser lead-in, a plain word is not enough.
    Shape(
        "password",
        (*PASSWORD_CUES, *_CHINESE_CUES),
        rf"(?:{_PASSWORD}(?: |{IS})"
        rf"|(?:{_PASSWORD}|{_IN_CHINESE}) ?[\u4e00-\u9fff，]{{1,8}}[:： ]?)"
        rf"{_NO_WORD}{_BARE}",
        is_more_than_a_name,
    ),
    # Any name or noun for a key will do, if the value is noise. A Chinese cue matches itself.
    Shape(
        "token",
        (*_KEY_CUES, *_KEY_IN_CHINESE, *_CHINESE_CUES),
        rf"(?:{_KEY}(?:[_-]?[a-z0-9]{{1,12}}+){{0,3}}?|[^\0-~]{{2,3}}?)"
        rf"(?:{ASSIGNED}|{IS}|{IS_IN_CHINESE}| |(?<=[^\0-~]))(?=\S{{8}}){_VALUE}",
        is_noise,
    ),
    # Such as "here is my key for staging:", with the noise after it or below.
    Shape(
        "token",
        (*_KEY_CUES, *_KEY_IN_CHINESE, *_CHINESE_CUES),
        rf"(?:{_KEY}|[^\0-~]{{2}}){_FEW_WORDS}{_LEAD_IN}"
        rf"(?=[!-~]{{8}})(?=[!-~]{{0,40}}(?:\d|(?-i:[a-z][A-Z]))){_VALUE}",
        is_noise,
    ),
    # The value comes first.
    Shape(
        "token",
        ("is my ", "is the ", "as the ", "是我的"),
        r"(?<![\w./-])([\w+/=-]{8,64}+)`? ?(?:[ia]s (?:my|the) |是我的 ?)"
        r"(?:\w{1,12} ){0,2}(?:key|token|secret|password|密[码碼钥鑰])",
        is_noise,
        reach=70,
    ),
)
_IN_ADDRESSES = (
    # Up to the last @, since people paste passwords unescaped. Digits and a slash are a port.
    _password(
        ("://",),
        r"(?:(?<=sql)|(?<=gres)|(?!://[^\s:]{0,100}:\d{1,5}[/?#,)]))"
        r"://[\w.%+@$-]{0,100}:([^\s\"`\\，。]{1,200})@(?=[\w\[$])",
    ),
    Shape("token", ("://",), r"://([\w-]{16,200})(?::[\w-]{0,20})?@", is_noise),
    # With no scheme, only a port or a Go driver's form tells it from an e-mail address.
    Shape(
        "password",
        ("@",),
        r"(?<![\w/:])\w{1,40}+:(?!//)([!#-&(-\[\]-~]{1,60})"
        r"@(?:tcp\(|unix\(|(?!sha)[\w.-]{1,60}:\d{2,5}\b)",
        is_literal,
        reach=100,
    ),
    _password(("sqlplus ", "thin:"), r"(?:sqlplus (?:-\w )?|thin:)\w{1,40}/([!#-~]{1,100})@"),
    _password((":5432:",), rf":5432:[\w*-]{{1,64}}:[\w.-]{{1,64}}:{_BARE}"),  # a line of .pgpass
)
_IN_COMMANDS = (
    *(
        _password((name,), rf"{name.strip()}{_ARGUMENTS} (?-i:{flag}){_VALUE}")
        for name, flag in _PROGRAMS.items()
    ),
    # Beside a user's name, -p is a password, unless it is a port or a log's priority.
    Shape(
        "password",
        (" -u ", " --user"),
        rf"(?:mysql|mariadb){_ARGUMENTS} -p ()"  # there a database's name follows
        rf"| (?:-u|--user(?:name)?) (?!-)\S{{1,80}} -p "
        rf"{_NO_PORT_OR_PRIORITY}{_VALUE}"
        rf"| -p {_NO_PORT_OR_PRIORITY}{_VALUE} (?:-u|--user)",
        is_literal,
        reach=80,
    ),
    # For any other program, the value has to look like a password.
    Shape(
        "password",
        (" -p", " /p:"),
        rf" (?:-p[ =]?|/p:(?!\w+=))(?![\w.-]*[/:.])"
        rf"(?=\S{{0,60}}(?:[!@#%^&*]|(?-i:[A-Z][a-z]*\d\d|\d[a-z]*[A-Z]))){_VALUE}",
        lambda value: " " not in value and is_more_than_a_name(value),
    ),
    _password(
        ("pass",),
        rf"(?:(?<=-store)pass |(?<=-key)pass |(?<=-)pass(?:in|out|word)? pass:"
        rf"|(?<=-)pass(?:word|wd|phrase)[ =]|(?<=--)pass[ =]"
        rf"|(?<=ht)passwd -\w*b\w* \S{{1,200}} \S{{1,40}} ){_VALUE}",
    ),
    _password(
        ("echo ",),
        rf"""echo (?:-n )?(?:["']?\w{{1,40}}:([^\s"']{{1,100}})["']? ?\| ?(?:sudo )?chpasswd"""
        rf"|{_VALUE} ?\| ?(?:sudo (?-i:-S)|{_ARGUMENTS}--password-stdin))",
    ),
    _password(("securestring ",), rf"securestring (?:-string )?{_QUOTED}"),
)

PLACES = (*_IN_SETTINGS, *_IN_SQL, *_IN_ADDRESSES, *_IN_COMMANDS, *_IN_SENTENCES)
