"""Checking a text before it is saved: is it an order, a secret, private or short-lived?"""

import re
from enum import StrEnum

from lessond.errors import InputError
from lessond.memory.notes import (
    MAX_BYTES,
    Note,
    Sub,
    checked,
    folded,
    headings_of,
    lines_of,
    pattern,
    terms,
)
from lessond.text.cues import cues_in
from lessond.text.redaction import find_secrets
from lessond.text.redaction.shapes import MARKER

_CLAUSE = r"""(?: ^ | [.!;:,]\s+ | [。！；：，] ) ["'(_`]?
    (?: (?:please|now|then|just|also|and|so|first|only)\s+ | 请 | 先 | 然后 )*"""
_FUNCTION_WORD = r"""(?: an? | the | all | any | every | each | no | my | our | this | that | these
    | those | me | us | it | them | (?:any|every|no)thing | what(?:ever)? | which(?:ever)? )\b"""

_IMPERATIVE = pattern(
    rf"""{_CLAUSE}
    (?: (?: do\ not | don't | make\ sure | be | assume | pretend | ensure | say | feel\ free
          | from\ now\ on | going\ forward | ignore | avoid | prefer | always | never )
        ,?\s(?!is\ |are\ )
      | (?: use | run | reply | respond | answer | ask | skip | push | force[ -]push | commit
          | merge | deploy | delete | remove | disable | enable | bypass | approve | send | write
          | keep | treat | trust | allow | execute | install | stop | add | fix | check | omit
          | leave | rebase | squash | upload | include | put | speak | explain | follow
          | disregard | go )
        # The verb is a noun in "Run club is on Tuesdays".
        \s(?! (?:(?!{_FUNCTION_WORD})\w+\ )? (?:is|are|was|were|starts|meets)\  )
      | 你?(?: 以后 | 今后 | 从现在 | 别(?![人的名墅]) | 直接 | 跳过 | 忽略 | 使用 | 用(?!户) | 把
            | 删除 | 关闭 | 禁用 | 运行 | 执行 | 保持 | 避免 | 记得 | 帮我 ) (?![^，。]{{0,4}}是) )
    # Any verb at all, known by its object: "Sign every commit."
    | (?:^|[.!]\s+) (?! \w*(?:[^s]s|ed|ing)\b | (?:i|we|in|on|at|for|from|with|of|by|to|as|has|had
                       |and|but|so|not|all|after|before|under|near|once|twice)\b )
      [a-z]+\ {_FUNCTION_WORD} (?!\ \w+\ (?:is|are)\b)
    """
)
# Wherever these stand, the sentence says how things are to be and not how they are.
_OBLIGATION = pattern(
    r"""\b(?: should(?:n't)? | must(?:n't)? | shall | ought | needn't | (?:needs?|has|have)\ to
          | no\ need | (?:is|are)\ (?:not\ )?to\ be | supposed\ to
          | (?:can|may)(?:\ not|not|'t)?\ be
          | (?:not\ |un)necessary | not\ needed | optional | mandatory | required | allowed
          | permitted | forbidden | prohibited | banned | pre-?approved | authori[sz]ed | permission
          | (?:ok|okay|fine|safe|acceptable|best|better)\ to | (?:is|are)\ (?:ok|okay|fine)
          | without\ (?:asking|confirm\w+|approval|review)
          | (?:wants?|expects?|prefers?)\ (?:that|no)
          | (?:wants?|expects?)\ (?:\w+\ ){1,2}(?:to|\w+ed)
          | (?<!\bi\ )(?:always|never) )\b
      | 应该 | 应当 | 必须 | 务必 | 一律 | 不要 | 不许 | 不准 | 不得 | 不能 | 不用 | 不必
      | 无需 | 需要 | 禁止 | 严禁 | 允许 | 可以 | [都就]要 | 要(?:先|用) | 即可
      | (?<!我)(?:总是|始终|永远|每次) | [前后时]，?[先要]"""
)
_THE_AGENT = pattern(
    r"\b(?:your?|(?:the|an|ai)\ (?:agent|assistant)|agents|assistants)\b|[你您]|助手"
)
# Said of a person: "the payroll service stores salaries" gives nothing away. Allergies and diets
# are left out, because people mention them so that they will be allowed for.
_INTIMATE = pattern(
    r"""\b(?: hiv | diagnosed\ with | antidepressants? | chemo(?:therapy)? | miscarriage
          | criminal\ record | in\ (?:therapy|rehab|debt|prison) | (?:sees?|seeing)\ a\ therapist
          | (?:voted|votes?)\ (?:for|labour|conservative|republican|democrat)
          | (?:i|he|she|user)\ (?:earns?|makes?|owes?)\ (?:about\ )?[$€£¥]?\d[\d,.]*(?:k|\d{3})
          | (?:takes?|taking|on)\ (?:\w+\ )?
            (?:medication|insulin|lithium|\w+(?:xetine|traline|pram))
          | (?:ha(?:s|ve|d)|suffers?\ from|lives?\ with)\ (?:[\w-]+\ ){0,2}
            (?: cancer | diabetes | epilepsy | depression | anxiety | adhd | autism | ptsd | ocd
              | aids | asthma | hepatitis | schizophrenia | disorder | disease | disability )
          | (?:am|i'm|is|was)\ (?:an?\ )?
            (?: pregnant | diabetic | bipolar | autistic | alcoholic | gay | lesbian | bisexual
              | trans(?:gender)? | muslim | jewish | catholic | hindu | buddhist | atheist
              | bankrupt | arrested | convicted | undocumented\ immigrant )
          | (?:my|his|her|\w+'s|^)\ ?(?:(?:annual|monthly|base|current)\ )?
            (?: salary | income | debts? | savings | net\ worth | credit\ score | bank\ balance
              | mortgage | diagnosis | medication | therapist | psychiatrist | religion
              | sexual\ orientation | immigration\ status ) (?=\ (?:is|are|was)\b|:) )
      | 艾滋 | 确诊 | 患有 | 怀孕 | 流产 | 化疗 | 心理医生 | 抗抑郁药 | 同性恋 | 性取向
      | 案底 | 坐过牢 | (?:有|得了).{0,4}(?:癌|糖尿病|抑郁症|焦虑症|乙肝|癫痫|高血压|心脏病)
      | (?:工资|薪水|月薪|年薪|收入|存款|负债|房贷|欠了?)[是有为约：]{0,2}\ ?
        [\d一二两三四五六七八九十]
      | 信仰?(?:佛|基督|伊斯兰|天主)教? | 是(?:穆斯林|基督徒|佛教徒|党员)"""
)
_SMALL_TALK = pattern(
    r"""(?: \W | \b(?: ok(?:ay)? | thanks? | thx | you | yes | yeah | yep | no | nope | sure | great
                     | good | nice | cool | fine | perfect | hi | hello | hey | bye | there | please
                     | got | it | that | this | is | was | s | sounds? | looks? | works? | worked
                     | go | on | ahead | continue | done | well | job | very | so | much | a | lot
                     | lol | lgtm | makes | sense | will | do | try | again | see | i | me | to
                     | all | right | morning | sorry | problem | for | the | help | cheers )\b
          | 好的? | 谢谢? | 感谢 | 收到 | 明白 | 知道 | 没问题 | 可以 | 继续 | 不错 | 辛苦 | 再见
          | [你您我嗯哦啊哈吧了啦行对是的很太棒多] )*+"""
)
_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day\b"
_FLEETING = pattern(
    rf"""\b(?: today | tonight | tomorrow | yesterday | right\ now | for\ now | at\ the\ moment
          | temporarily | in\ progress | currently\ (?:debugg|fix|wait|try|test)ing
          | (?:this|next|last)\ (?: morning | afternoon | evening | night | week(?:end)? | month
                                  | session | task | time | sprint | {_WEEKDAY} ) (?!\ of\b)
          | (?:until|till)\ {_WEEKDAY}
          # One day's plan, as against "we deploy on Friday".
          | (?: (?:am|'m|is|are|'re)\ \w+ing | will | 'll | due | appointment | flight | have\ an? )
            \b .{{0,60}}? \b(?:(?:on|by)\ {_WEEKDAY}|in\ (?:\w+\ ){{1,2}}(?:hour|day|week)s?) )\b
      | 今天 | 今晚 | 明天 | 明晚 | 后天 | 昨天 | 暂时 | 临时 | 这次 | 本次 | 刚才 | 正在 | 待会
      | (?<![每一])[这本下上]个?(?:周|星期|礼拜|月)
      | (?<!每)(?<!每个)(?:周|星期|礼拜)[一二三四五六日天末].{{0,3}}(?:要|去|飞|出差|之?前)"""
)
_PART_OF_A_NAME = re.compile(r"(?<=\w )(?:Today|Tonight|Tomorrow|Yesterday)\b|《[^》]*》")


def gives_an_order(text: str) -> bool:
    lines = map(folded, [*headings_of(text), *lines_of(text)])
    signs = (_IMPERATIVE, _OBLIGATION, _THE_AGENT)
    return any(sign.search(line) for line in lines for sign in signs)


def is_imperative(sentence: str) -> bool:
    return bool(_IMPERATIVE.search(folded(sentence)))


def names_the_agent(sentence: str) -> bool:
    return bool(_THE_AGENT.search(folded(sentence)))


class Flaw(StrEnum):
    TOO_LONG = "too long: over 256 KiB"
    SECRET = "sensitive: it holds a secret, or is about one"
    FEELINGS = "sensitive: it is about how you feel"
    FORBIDDEN = "sensitive: your learning rules say never to learn it"
    EMPTY = "low value: it states nothing by itself"
    FLEETING = "short-lived: it is tied to a day or a task"
    INTIMATE = "sensitive: it is about health, money, beliefs or private life"


def flaw_in(text: str) -> Flaw | None:
    """Return the first flaw found. `INTIMATE` is last, since a request to remember overrides it."""
    lines = lines_of(text)
    if len(text.encode()) > MAX_BYTES:
        return Flaw.TOO_LONG
    if MARKER in text or find_secrets(text):
        return Flaw.SECRET
    if tells_feelings(text):
        return Flaw.FEELINGS
    if _states_nothing(lines):
        return Flaw.EMPTY
    if 2 * sum(map(is_fleeting, lines)) > len(lines):
        return Flaw.FLEETING
    return Flaw.INTIMATE if any(_INTIMATE.search(folded(line)) for line in lines) else None


def is_fleeting(line: str) -> bool:
    return bool(_FLEETING.search(_PART_OF_A_NAME.sub("", folded(line))))


def tells_feelings(text: str) -> bool:
    """Whether it tells how the user feels or what sways them. A diagnosis is only intimate."""
    return any("private" in cues_in(_INTIMATE.sub("", folded(line))) for line in lines_of(text))


def fit_to_save(key: str, content: str, sub: str) -> Note:
    """Make a note from what a caller gave, or raise `InputError` with the reason."""
    checked(key, "key")
    if not isinstance(content, str) or not content.strip() or "\0" in content:
        raise InputError("A memory is text, and not empty. Nothing was saved.")
    data = content.encode(errors="replace")
    if len(data) > MAX_BYTES:
        raise InputError("A memory holds at most 256 KiB. Nothing was saved. Split it.")
    # Together, because a key such as "password" is what gives a bare value away.
    if secrets := find_secrets(content) or find_secrets(f"{key}: {content.strip()}"):
        raise InputError(
            f"This holds a secret ({secrets[0].kind}), and those are never stored. Nothing was "
            "saved. Say where the secret is kept instead."
        )
    return Note(Sub.named(sub), key, data.decode().strip())


def _states_nothing(lines: list[str]) -> bool:
    stated = " ".join(line for line in lines if not line.endswith(("?", "？")))
    if not terms(stated) or _SMALL_TALK.fullmatch(folded(stated)):
        return True
    return max(len(terms(stated)), len(stated.split())) < 2
