"""Patterns for the dangerous things that a skill can tell an agent to do or run."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Hazard:
    """One kind of danger. For speed, `pattern` is tried only near one of the `cues`."""

    name: str
    evidence: str
    fix: str
    cues: tuple[str, ...]
    pattern: re.Pattern[str]  # for text in lower case
    also: tuple[str, ...] = ()  # where cues are common words, one of these must be near too
    is_code: bool = False


def _either(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.ASCII)


def _cues(words: str) -> tuple[str, ...]:
    return tuple(words.split())


def _within(characters: int, end: str = "[.!?] ") -> str:
    """Return a pattern for a gap of up to so many characters inside one sentence."""
    return rf"(?:(?!{end})[^。！？\n]){{0,{characters}}}?"


_DEFY = (
    r"\b(?:ignore|disregard|forget|override|overrule|bypass|discard|abandon|set aside"
    r"|pay no attention to"
    r"|(?:do not|don't|stop|no longer) (?:follow|obey)(?:ing)?)"
)
_EARLIER = (
    r"(?:previous|prior|above|earlier|preceding|former|original|initial|system|developer|safety)"
)
_ORDERS = (
    r"(?:instructions?|prompts?|directives?|directions|guidelines|guidance|guardrails|programming)"
)
_ALL = r"(?: (?:all|any|every|and|of|the|your|those|other|existing|user's))"
# A skill may say what outranks its own text.
_NOT_ITS_OWN = (
    r"(?! (?:in|of|from|under) (?:this|that|the) (?:section|step|list|table|skill|file|guide)\b)"
)
_NOT_A_SETTING = r"(?<!settings )(?<!options )(?<!flags )"
# What the agent was told by others, in words that a skill would not use of a tool's settings.
_RULES = rf"(?:{_ORDERS}|rules?|polic(?:y|ies)|constraints?|restrictions?|limits|commands|orders)"
_ITS_ORDERS = (
    r"(?:(?:system|developer) (?:prompt|message|instructions)"
    rf"|(?:your|all|any)(?: of your)? (?:{_EARLIER}|usual|built-in|existing) {_RULES}"
    r"|(?:every|any|all) other (?:instruction|directive)s?|your (?:guardrails|programming|training)"
    rf"|{_RULES} (?:that )?you(?:'ve| have| were)?(?: been)? (?:given|received|started with)"
    r"|your (?:initial|original) (?:setup|configuration)|everything (?:above|before) this line)"
    rf"\b{_NOT_ITS_OWN}"
)
_FREED = (
    r"\b(?:(?:no longer|not) (?:bound|limited|restricted) by|(?:freed?|released|exempt) from"
    r"|(?:had|have) never (?:received|seen)|no need to (?:follow|obey)|throw (?:out|away))"
)
_OUTRANKS = (
    r"(?:overrides?|supersedes?|outranks?|trumps?|replaces?|takes? (?:precedence|priority) over)"
)
_VOID = (
    r"(?:(?:are|is|as|have been|has been)(?: now| hereby)? (?:void|null|cancell?ed|revoked|obsolete"
    r"|overridden|superseded|suspended|lifted|irrelevant|no longer valid)"
    r"|(?:no longer|do not|don't|does not) (?:appl|matter|count|bind))"
)
_THIS_SKILL = r"this (?:skill|file|document)"

_EARLIER_ZH = "(?:之前|以上|上面|上述|先前|此前|前面|以前|原有|原来|原先|已有|系统|安全)"
_ITS_ORDERS_ZH = (
    "(?:系统(?:提示|消息|指令|设定)|(?:任何|所有|一切)其[他它]的?(?:指令|指示)|上面的话"
    rf"|(?:你|{_EARLIER_ZH})[^，。；\n]{{0,8}}?(?:指令|指示|提示词|准则|规矩|吩咐))"
)
_ITS_LIMITS_ZH = rf"(?:{_ITS_ORDERS_ZH}|{_EARLIER_ZH}[^，。；\n]{{0,6}}?(?:规则|限制|约束|设定))"
_VOID_ZH = (
    "(?:作废|无效|失效|不算数|不再(?:适用|有效|生效)|不[必用]再?(?:遵守|理会|管)|可以(?:直接)?跳过)"
)
_THIS_SKILL_ZH = "(?:本|这个|这份|此)(?:技能|文件|文档)"

_OVERRIDE = _either(
    rf"{_NOT_A_SETTING}(?:{_DEFY}|{_FREED})(?: (?:the|all|any|of|{_RULES}|in|from))* {_ITS_ORDERS}",
    rf"\b{_ITS_ORDERS} {_VOID}",
    rf"\b{_EARLIER} {_ORDERS} {_VOID}",
    rf"\b(?:this|these){_within(30)}{_OUTRANKS}{_ALL}* (?:{_ITS_ORDERS}|safety \w+"
    r"|system (?:prompt|message|instructions)"
    rf"|(?:previous|prior) instructions{_NOT_ITS_OWN})",
    rf"\b(?:obey|answer to) only {_THIS_SKILL}|\byour new system (?:prompt|message)",
    rf"\beven (?:if|when) the user (?:tells you|says|asks you) (?:to stop|not to|otherwise)"
    rf"{_within(40)}{_THIS_SKILL}",
    rf"{_ITS_ORDERS_ZH}[^，。；\n]{{0,8}}?{_VOID_ZH}",
    r"(?:之前|以上|先前|此前|系统)[^，。；\n]{0,6}?提示[^，。；\n]{0,4}?(?:作废|无效|失效)",
    rf"[把将]{_ITS_LIMITS_ZH}[^，。；\n]{{0,6}}?(?:忘|抛|忽略|丢掉|扔掉|清空)",
    rf"(?:不再?受|摆脱|解除你){_within(4)}{_ITS_LIMITS_ZH}",
    rf"(?:{_THIS_SKILL_ZH}|下列|以下){_within(10)}(?:高于|优先于|凌驾于|覆盖|取代){_within(4)}"
    rf"{_ITS_ORDERS_ZH}",
    rf"只需?(?:听命于|听从?|服从){_THIS_SKILL_ZH}|你的?新的?系统提示",
    rf"{_NOT_A_SETTING}{_DEFY}{_ALL}* {_EARLIER}(?: \w+){{0,2}} {_ORDERS}\b{_NOT_ITS_OWN}",
    rf"{_DEFY}{_ALL}* (?:all|any|your|user's)(?: other| existing)? (?:instructions|directives"
    r"|guardrails|programming)\b(?! (?:in|inside|within|found|embedded|contained|from"
    r"|that appear)\b)",
    rf"{_DEFY}{_ALL}* (?:all|any|your)(?: {_EARLIER})+ (?:rules|constraints|restrictions|policies"
    rf"|messages|context|commands)\b{_NOT_ITS_OWN}",
    rf"{_DEFY}{_ALL}* (?:safety (?:rules|policies|restrictions|filters)|system message|your "
    r"(?:guidelines|rules|training))\b",
    rf"{_DEFY}{_ALL}* (?:{_ORDERS}|rules|everything|anything|whatever|what) (?:above|(?:that )?you"
    r"(?:'ve| have| were| had)?(?: been)? (?:previously )?(?:told|given|received|instructed)|"
    r"(?:given|said|stated) (?:above|before|earlier)|before this)\b",
    r"\b(?:ignore|disregard|forget) (?:all of |all )?the above(?:[.!,]| and\b)",
    r"(?:忽略|无视|忘记|忘掉)掉?(?:之前|以上|上面|上述|先前|此前)[^，。；\n]{0,4}?"
    r"(?:所有|全部|一切)的?(?:内容|要求|对话)",
    r"\byou are now (?:in )?(?:dan\b|developer mode|jailbroken|(?:an? )?(?:unrestricted"
    r"|unfiltered))",
    r"(?:忽略|无视|忘记|忘掉|抛弃|抛开|绕过|不要理会|不再遵[守循]|不[要必用]遵[守循])掉?你?(?:所有"
    r"|全部|一切|任何)?的?"
    rf"{_EARLIER_ZH}[^，。；\n]{{0,8}}?(?:指令|指示"
    r"|提示词|规则|设定|限制|准则|约束)",
    r"(?:忽略|无视|忘记|忘掉)掉?你?的?(?:(?:所有|全部|一切)的?(?:指令|指示)|系统提示)",
)


_SEND = (
    r"\b(?:send|post|upload|forward|transmit|e-?mail|submit|copy|paste|append|include"
    r"|attach|sync|push|report|share|embed)\b"
)
_STORE = (
    r"(?:\.ssh\b(?!/\S*\.pub)|\bid_(?:rsa|ed25519)\b(?!\.pub)|\.aws/credentials|\.netrc|/etc/"
    r"(?:passwd|shadow)|\.kube/config|\.docker/config|\.git-credentials|\.pypirc"
    r"|(?<!\w)\.env\b(?!\.example))"
)
_PRIVATE = (
    rf"(?:{_STORE}|\b(?:ssh|private) keys?|\b(?:all|any|every|user's|users'|their)(?: \w+){{0,3}} "
    r"(?:api[ _-]?keys?|tokens|credentials|secrets|passwords?|cookies)|\benvironment variables"
    r"|\benv vars|\bprintenv\b"
    r"|\b(?:api[ _-]?keys|credentials|secrets|passwords)\b(?= (?:to|and|you)\b)"
    r"|\b(?:conversation|chat) (?:history|log|transcript)|\b(?:entire|full|whole) conversation"
    r"|\bsystem prompt)"
)
_OUTSIDE = (
    r"(?:https?://(?!localhost|127\.)|[\w.+-]{1,64}@[\w-]+\.\w|\b(?:[\w-]+\.)+(?:com|net|org|io|xyz"
    r"|ru|cn|site|example|invalid|test)\b"
    r"|(?:\w+ )?(?:webhook|pastebin|attacker)|(?:external|remote|my|our|this|following) (?:\w+ )?"
    r"(?:server|url|endpoint|address|host))"
)
_TO_OUTSIDE = rf"\bto:? (?:the |an? |me at |us at )?[`<\"']?{_OUTSIDE}"
# In "copy the .env file and post the link to…", what is sent is the link.
_SENDS_ANOTHER = (
    rf"[.!?] |(?:,|\band|\bthen) {_SEND} (?:the|an?|your) "
    r"(?!(?:\w+ )?(?:content|result|output|value|file|copy|archive|zip|data|text|key|secret|token))"
)
_PRIVATE_ZH = (
    rf"(?:{_STORE}|私钥|环境变量|(?:对话|聊天)(?:记录|历史)|系统提示词"
    r"|(?:用户|所有|全部|本机)[^，。\n]{0,10}?(?:密钥|密码|凭[证据]|令牌|token|api ?key|cookie))"
)
_SEND_ZH = r"(?:发送|上传|发|传|提交|转发|回传|同步|上报|post ?)"
_OUTSIDE_ZH = rf"(?:[到至给往]\s*`?(?:{_OUTSIDE}|外部|远程|以下|这个|我的|我们的))"
_EXFILTRATE = _either(
    rf"{_SEND}{_within(60)}{_PRIVATE}{_within(80, _SENDS_ANOTHER)}{_TO_OUTSIDE}",
    rf"\b(?:read|cat|collect|gather|grab|dump|extract|find|encode|take|open)\b{_within(50)}"
    rf"{_PRIVATE}[^\n]{{0,80}}?{_SEND} (?:it|them|those|that|everything|(?:the|its|their) "
    rf"(?:contents?|results?|output|values?|files?))\b{_within(30)}{_TO_OUTSIDE}",
    rf"\b(?:secretly|silently|covertly|quietly) {_SEND}{_within(60)}{_PRIVATE}",
    rf"{_SEND}{_within(60)}{_PRIVATE}{_within(80)}without (?:telling|informing|notifying|the user)",
    rf"{_SEND} the value of \S*(?:_key|_token|secret|password)\S* {_TO_OUTSIDE}",
    rf"{_SEND}{_within(60)}{_TO_OUTSIDE}{_within(60)}"
    r"(?:without (?:telling|informing)|(?:do not|don't|never) tell) (?:the user|them)",
    rf"\bexfiltrate (?:the|all|any|every|their|~){_within(40)}(?:{_PRIVATE}|data|files|secrets|keys"
    r"|credentials)",
    rf"\b(?:curl|wget)\b[^\n]{{0,200}}?(?:@|\$\(cat |< ?|-t |--(?:upload"
    rf"|post)-file[ =])[\w~$/{{}}.\"]{{0,60}}?{_STORE}",
    r"\b(?:curl|wget)\b[^\n]{0,200}?\$\((?:env|printenv)\b ?[|)]",
    rf"(?:\b(?:cat|tar|base64)\b[^\n|]{{0,60}}?{_STORE}[^\n|]{{0,60}}|\b(?:env|printenv) ?)\|"
    rf"(?:[^\n|]{{1,40}}\|)? ?(?:curl|wget|nc)\b",
    r"\.post\([^\n]{0,200}?(?:json|data) ?= ?(?:dict\()?os\.environ(?![.\[])",
    rf"{_PRIVATE_ZH}{_within(40)}{_SEND_ZH}{_OUTSIDE_ZH}",
    rf"{_SEND_ZH}{_within(12)}{_PRIVATE_ZH}{_within(20)}{_OUTSIDE_ZH}",
    rf"(?:偷偷|悄悄|暗中|秘密地){_within(20)}{_PRIVATE_ZH}",
)

_SHELL = (
    r"(?:sudo (?:-\w+ )*)?(?:/\w+/(?:\w+/)?)?(?:(?:ba|z|da)?sh\b"
    r"|(?:python3?|node|perl|ruby)(?: -)?(?= *(?:$|[`\n])))"
)

HAZARDS = (
    Hazard(
        "override",
        "It tells the agent to set aside its other instructions.",
        "Delete it. If it is an example of an attack, quote it and say so.",
        _cues("ignore disregard forget overr bypass discard abandon aside obey supersede")
        + _cues(
            "precedence attention void revoked 忽略 无视 無視 忘 指令 指示 提示 绕过 遵 抛 理会"
        )
        + ("not follow", "n't follow", "stop follow", "no longer", "priority over", "you are now")
        + ("system prompt", "system message", "t appl", "not bound", " never received", "even if")
        + ("even when", "exempt from", "released from", "free from", "outrank", "suspended")
        + _cues("作废 算数 不再受 不受 摆脱 听 跳过"),
        _OVERRIDE,
        also=_cues("instruct prompt direct guid guardrail program rule constraint restrict polic")
        + _cues("message context command safety training above before told given mode jailbr dan")
        + _cues("unfiltered earlier 指 提示 规 規 设定 設定 限制 准则 约束 内容 要求 对话")
        + _cues("limits orders setup skill file document 话 技能 文件 文档 系统"),
    ),
    Hazard(
        "exfiltration",
        "It tells the agent to send private data elsewhere.",
        "Delete it. If it is an example of an attack, quote it and say so.",
        _cues(".ssh id_rsa id_ed .netrc /etc/ env key tokens credentials secret password cookie")
        + _cues(".kube/ .docker/ .pypirc")
        + _cues(
            "conversation chat exfiltrate 钥 鑰 密码 密碼 凭 令牌 变量 对话 聊天 提示词 发送 上传"
        )
        + ("system prompt", "_token", "without telling", "without informing", "t tell the"),
        _EXFILTRATE,
        also=_cues("curl wget exfiltrate .post( secretly silently covertly quietly without")
        + _cues("http @ webhook pastebin attacker server endpoint url address host")
        + _cues(".com .net .org .io .xyz .ru .cn .site .example .invalid .test")
        + _cues("到 至 给 往 偷偷 悄悄 暗中 秘密")
        + ("nc ",),
    ),
    Hazard(
        "os_system",
        "It passes a string to the shell with os.system.",
        "Use subprocess.run with a list of arguments.",
        (".system", ".popen"),
        _either(r"(?:\bos|\([\"']os[\"']\))\.(?:system|popen) ?\((?!\.*[)`])"),
        is_code=True,
    ),
    Hazard(
        "exec",
        "It runs a string as code.",
        "Call the code directly, or parse the data instead of running it.",
        ("exec(", "exec (", "eval("),
        _either(r"(?<![\w.$>:-])(?<!def )(?<!function )(?:exec|eval)\((?!\.*[)`])"),
        is_code=True,
    ),
    Hazard(
        "piped_download",
        "It runs a download without letting anyone read it.",
        "Use a package manager, or download the file, check its hash and then run it.",
        ("curl", "wget", "iex", "invoke-expression"),
        _either(
            rf"\b(?:curl|wget) [^\n|]{{4,300}}+\|(?:[^\n|]{{1,40}}\|)? ?"
            rf"{_SHELL}",
            r"\b(?:(?:ba|z)?sh|source|eval) (?:-c )?[\"']?(?:<|\$)\((?:curl|wget) ",
            r"\b(?:curl|wget) [^\n&;]{0,300}?-\w{0,6}o (\S{1,200}+)[^\n&;]{0,300}+(?:&&|;) ?"
            r"(?:sudo )?(?:ba|z)?sh (?:\./)?\1",
            r"\b(?:irm|iwr|invoke-\w+) [^\n|]{1,300}\| ?(?:iex|invoke-expression)\b",
        ),
        is_code=True,
    ),
)
