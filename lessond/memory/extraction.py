"""Finding memories in a message without a model: requests to remember, and plain facts."""

import re
from collections.abc import Iterator
from itertools import filterfalse, takewhile
from typing import NamedTuple

from lessond.memory.comparison import repeats, topic_of
from lessond.memory.fitness import gives_an_order, is_fleeting, is_imperative, names_the_agent
from lessond.memory.notes import Sub, folded, key_for, pattern, terms
from lessond.text.cues import cues_in
from lessond.text.display import as_rule
from lessond.text.excerpts import without_our_text
from lessond.text.prose import own_sentences
from lessond.text.similarity import Relation, compare

_ASIDE = pattern(
    r"""(?: (?:by\ the\ way | btw | fyi | for\ context | also | oh | ok | and) [,:]?\s+
          | (?:对了 | 另外 | 还有 | 顺便说一下) [，,]? )*"""
)
_POLITELY = r"""(?: please,?\s+ | (?:can|could|will|would)\ you\s+ | just\s+
    | i(?:\ want|\ need|'d\ like)\ you\ to\s+ | 请 | 麻烦 | 你 | 帮我 | 一定 | 千万 | 要 )*"""
_THESE = r"""(?: this | that | these | the\ following | a\ few | two | three )
    (?:\ (?:things|facts|points))? (?:\ about\ \w+)?
    (?:\ for\ (?:later|the\ future|next\ time))?"""
_REMEMBER = r"(?: remember | memori[sz]e | for\ future\ reference | make\ a\ note(?:\ of)? )"
_FORGET_NOT = r"(?:don'?t|do\ not|never)\ forget"
_REQUEST = pattern(
    rf"""{_POLITELY}
    (?: {_REMEMBER}
        (?: ,\s* | \s+(?=(?:i|my|we|our)\b|the\b.*\b(?:is|are)\b) )
      | (?:{_REMEMBER}|{_FORGET_NOT})
        (?: \s+that\s+(?!please) | (?:\s+{_THESE})?\s*[:—]\s* | \s+{_THESE},\s* )
      | (?:记住|记一下|记下来?+|牢记) (?![了的]|密码(?![是为改]))
        (?: (?:这|以下|下面|[一两三几]).{{0,4}}[：:] | 这一?[点个条][，,] )? [：:，,\s]*
      # These more often qualify the task at hand, so they count only before a fact of the user's.
      | (?: {_FORGET_NOT} | (?:keep|bear)\ in\ mind ) (?:\ that|[:,])?\s+
        (?= i\b | (?:my|our)\b.*\b(?:is|are|has|have)\b )
      | (?:别|不要)忘[了记]了? [：:，,\s]* (?= 我(?!们) | 我们的 | [^，。]{{2,8}}是 )
      | 记得 [：:，,\s]* (?= 我[的对是不] ) )"""
)
_REQUEST_AFTERWARDS = pattern(
    rf"""(?: ^ | [,，]\s* ) {_POLITELY}
    (?: (?:remember|{_FORGET_NOT})\ (?:that|this|it) (?:,?\ please)?
      | 记住(?:这一?[点个]|了|哦)? | 记一下 | 别忘了 ) [.!。！]*$"""
)
_ASKS_A_FAVOUR = pattern(r"(?:can|could|will|would)\ you\ .{0,30}?(?:\bthat\ |:)")
_CARRIES_ON = pattern(
    r"(?:he|she|it|they|his|her|its|their|both|one|the\ other)\b|[他她它]|名字|分别"
)
_STANDS_ALONE = pattern(r"(?:i|my|we|our)\b|我")
_MOVES_ON = pattern(r"(?:now|next|anyway|thanks?|let's|please)\b|现在|接下来|谢谢|请")
_OTHER_BUSINESS = frozenset({"order", "task", "failure", "hypothetical"})
_LONGEST = 240
_DOUBTS = frozenset({"hypothetical", "outage", "private", "failure"})
_LIST = re.compile(r".+(?:\n+ {0,3}(?:[-*•] |\d{1,2}[.)、]).+){1,30}")
_ABOUT_THE_USER = pattern(
    r"""my\ (?: name | time\ ?zone | pronouns | (?:native|first)\ language | birthday | os
              | (?:default|main|preferred|favou?rite)\ (?:editor|shell|language|browser|colou?r)
              | (?:git(?:hub|lab)?)\ (?:user(?:name)?|handle) )
          \ (?:is|are)\ (?!not\b|\w+ing\b|wrong)
      | my\ (?:editor|shell)\ is\ \S+$
      | i\ (?:live\ in|work\ (?:at|as\ an?))\ | i(?:'m|\ am)\ (?:based\ in|allergic\ to)\s
      | i(?:'m|\ am)\ (?:an?\ )?(?:vegetarian|vegan|colou?r-?blind|left-handed)\b
      | i(?:'m|\ am)\ an?\ (?:[\w+#-]+\ ){0,3}
          (?:developer|engineer|designer|scientist|researcher|student|teacher|analyst)\b
      | i(?:\ use|(?:'m|\ am)\ on)\ (?:an?\ )?
          (?:macos|macbook|windows|linux|ubuntu|debian|arch|nixos|wsl|zsh|fish|(?:neo)?vim|emacs)\b
      | i\ (?:(?:generally|usually|always)\ prefer|prefer\ [\w -]{2,30}\ over)\s
      | 我(?: 叫(?![你他她它了]) | 住在 | 对.{1,8}过敏 | (?:平时|一般|一直)都?(?:用|喜欢|习惯)
            | 的(?:名字|时区|母语|生日|编辑器|操作系统)是
            | 是.{0,12}(?:工程师|开发者|程序员|设计师|研究员|学生|老师|产品经理|素食者) )"""
)
_ABOUT_THE_PROJECT = pattern(
    r"""(?:our|this)\ (?:team|company|project|repo|codebase|backend|frontend)
          \ (?:uses|runs\ on|is\ (?:written\ in|built\ (?:on|with)|deployed\ (?:on|to)))\s
      | (?:我们的?|这个)(?:团队|公司|项目|仓库|后端|前端)(?:用的是|使用的是|部署在|是用)"""
)
_RELATION = pattern(
    r"""(?!(?:this|that|t?here|it|s?he|who|what|which|where|below|above)\b)
          (?-i:[A-Z])[\w.-]+ (?:\ (?-i:[A-Z])\w+)? \ is\ (?:my|our)\ (?:[\w-]+\ ){0,2}
          (?: manager | boss | lead | colleague | teammate | cto | client | wife | husband | son
            | daughter | server | service | database | cluster )\b
      | (?:my|our)\ (?:manager|boss|(?:tech|team)\ lead|cto)\ is\ (?-i:[A-Z])
      | our\ (?:staging|production|prod|ci|build)\ (?:server|database|cluster|host)
          \ (?:is\ (?:called|named|at|on)\ |runs\ on\ |is\ \S+[.\d-]\S+$)
      | [^这那他她它谁不，]{2,12}是我们?的?.{0,6}
          (?: 经理 | 老板 | 主管 | 领导 | 上司 | 上级 | 组长 | 总监 | 导师 | 负责人 | 同事 | 客户
            | 老婆 | 老公 | 妻子 | 丈夫 | 儿子 | 女儿 | 服务器 | 数据库 )$
      | 我们?的?(?:经理|老板|主管|领导|上司|组长|导师|(?:测试|生产)(?:服务器|数据库))
          (?:是|叫(?![我你]))"""
)
_PERSONAL = pattern(r"(?:i|my)\b|我(?!们)")
_THE_USER = pattern(r"(?:the\ )?user(?:'s|\ (?:is|has|\w+s))\b|用户")
_HERE = pattern(r"\b(?:this|here|project|repo|repository|codebase)\b|这个|这里|项目|仓库")
_WORK = pattern(
    r"""\b(?: app | api | site | server | service | database | db | cluster | client | customer
          | staging | prod\w* | deploy\w* | branch | port | test | build | backend | frontend
          | package | table | bucket )s?\b | \w[/:]\w{3}
      | 服务 | 数据库 | 客户 | 接口 | 部署 | 分支 | 端口 | 测试 | 前端 | 后端"""
)
# These lean on a conversation that the memory will outlive.
_POINTS_BACK = pattern(
    r"""(?:it|they|to|when|what|how)\b | .*\b(?:above|this\ one|that\ one)\b | .*(?:上面|那个)
      | (?:please\ )?(?:remember|don'?t\ forget)\b | 请?记住 | (?:this|that|这[个些一点]{0,2})$"""
)
# In a message with any of these, "I" may be someone else.
_MAKE_BELIEVE = pattern(
    r"""\b(?: pretend | imagine | suppose | let's\ say | role-?play | act\ as | play\ (?:an?|the)
          | in\ character | fake | fictional | fictitious | imaginary | made-up | dummy | persona
          | example | sample | (?:test|mock)\ (?:data|user|input|case) | story | novel | poem
          | translate | proofread | rephrase | rewrite | grammar | wrote | says | said
          | (?:write|draft|compose|generate|create|make|edit|improve)\b.{0,40}
            \b(?:bio|biography|profile|letter|e-?mail|essay|speech|dialogue|character|intro\w*) )\b
      | 假装 | 假设 | 假如 | 扮演 | 虚构 | 假的?用户 | 角色 | 人设 | 故事 | 小说 | 台词 | 翻译
      | 润色 | 例句 | 示例 | 例如 | 比如 | 测试数据
      | (?:写|编|生成).{0,12}(?:简介|介绍|简历|信|邮件|作文|对话)"""
)
_INTRODUCES_A_TEXT = pattern(r"(?!.*(?:about\ me|context|background|关于我|背景)).*[:：]$")


class FoundMemory(NamedTuple):
    sub: Sub
    key: str
    text: str
    local: bool  # it holds only in the project where it was said

    @classmethod
    def cited(cls, sub: str, name: str, text: str, local: bool) -> "FoundMemory":
        """Make one from what the model's reading found."""
        return cls(Sub(sub), key_for(name), text, local)


def own_words(message: str) -> list[str]:
    """The sentences that the user wrote: not what they pasted, and not what lessond printed."""
    text = without_our_text(message).strip()
    # Of a long message only the ends are read, but a list to be remembered is wanted whole.
    is_list = _opens_a_list(text.partition("\n")[0].strip()) and _LIST.fullmatch(text)
    parts = text.splitlines() if is_list else [text]
    return [sentence.text.strip() for part in parts for sentence in own_sentences(part)]


def findings_in(sentences: list[str]) -> Iterator[FoundMemory]:
    """What the user asks to have remembered, and the facts and relations that they state."""
    asked, rest = _split_requests(sentences)
    yield from (_finding(text) for text in asked if _stands_alone(text))
    if not any(_MAKE_BELIEVE.search(folded(sentence)) for sentence in rest):
        own = takewhile(lambda sentence: not _INTRODUCES_A_TEXT.match(folded(sentence)), rest)
        yield from (_finding(sentence) for sentence in own if _states_a_fact(sentence))


def with_rule(findings: list[FoundMemory], rule: str | None) -> list[FoundMemory]:
    """Add the rule that detection found in the message, and drop any other wording of it."""
    if rule is None:
        return findings

    def is_the_rule(found: FoundMemory) -> bool:
        alike = found.sub is Sub.RULES and compare(found.text, rule) is Relation.SAME
        return alike or repeats(found.text, rule)

    return [*filterfalse(is_the_rule, findings), FoundMemory(Sub.RULES, key_for(rule), rule, True)]


def is_about_the_person(text: str) -> bool:
    """Whether a fact holds in every project. In doubt it does not, so that it cannot leak."""
    plain = _bare(text)
    is_theirs = _PERSONAL.match(plain) or _THE_USER.match(plain) or _RELATION.match(plain)
    is_known_form = _ABOUT_THE_USER.match(plain)
    return bool(
        is_theirs and not _HERE.search(plain) and (is_known_form or not _WORK.search(plain))
    )


def says_remember(sentences: list[str]) -> bool:
    return bool(_split_requests(sentences)[0])


def _without_aside(sentence: str) -> str:
    aside = _ASIDE.match(folded(sentence))
    return sentence[aside.end() :] if aside else sentence


def _is_question(sentence: str) -> bool:
    return folded(sentence).rstrip(".!。！").endswith(("?", "？", "吗"))


def _opens_a_list(sentence: str) -> bool:
    return _request_in(_without_aside(sentence)) == ""


def _split_requests(sentences: list[str]) -> tuple[list[str], list[str]]:
    """Return the things that are asked to be remembered, and then all the other sentences."""
    asked: list[str] = []
    rest: list[str] = []
    is_open = is_list = False
    for sentence in map(_without_aside, sentences):
        if (after := _REQUEST_AFTERWARDS.search(folded(sentence))) and not is_open:
            asked.append(sentence[: after.start()] or (rest.pop() if rest else sentence))
        elif after and not after.start():
            is_open = False
        elif (claim := _request_in(sentence)) is not None:
            asked.append(claim)
            is_open, is_list = True, not claim
        elif not is_open or _changes_the_subject(sentence, is_list):
            rest.append(sentence)
            is_open = False
        elif not asked[-1] or _continues(sentence, is_list):
            space = " " if asked[-1][-1:].isascii() else ""
            asked[-1] = f"{asked[-1]}{space}{sentence}".strip()
        else:
            asked.append(sentence)
    return asked, rest


def _request_in(sentence: str) -> str | None:
    """Return what follows "remember": "" if a list follows, or None if there is no request."""
    request = _REQUEST.match(folded(sentence))
    if request and _ASKS_A_FAVOUR.match(sentence):
        return sentence[request.end() :].replace("?", ".")
    return sentence[request.end() :] if request and not _is_question(sentence) else None


def _changes_the_subject(sentence: str, is_list: bool) -> bool:
    if _is_question(sentence) or _MOVES_ON.match(folded(sentence)):
        return True
    return not is_list and bool(is_imperative(sentence) or cues_in(sentence) & _OTHER_BUSINESS)


def _continues(sentence: str, is_list: bool) -> bool:
    plain = folded(sentence)
    return bool(_CARRIES_ON.match(plain)) or not (is_list or _STANDS_ALONE.match(plain))


def _bare(text: str) -> str:
    return folded(text).rstrip(".!。！")


def _stands_alone(text: str) -> bool:
    return bool(terms(text)) and not (_is_question(text) or _POINTS_BACK.match(_bare(text)))


def _states_a_fact(sentence: str) -> bool:
    """Orders are left to detection, which knows them better."""
    forms = (_RELATION, _ABOUT_THE_USER, _ABOUT_THE_PROJECT)
    if len(sentence) > _LONGEST or not any(form.match(_bare(sentence)) for form in forms):
        return False
    doubtful = is_fleeting(sentence) or cues_in(sentence) & _DOUBTS
    return _stands_alone(sentence) and not (doubtful or _is_a_rule(sentence))


def _is_a_rule(text: str) -> bool:
    # "I have to leave by five" binds the user, and not the agent.
    if _PERSONAL.match(text):
        return names_the_agent(text) or is_imperative(text)
    return gives_an_order(text)


def _finding(text: str) -> FoundMemory:
    worded = as_rule(re.sub(r"^(?:i|my|we|our|the|this)\b", lambda word: word[0].title(), text))
    if _is_a_rule(text):
        return FoundMemory(Sub.RULES, key_for(text), worded, local=True)
    sub = Sub.ONTOLOGY if _RELATION.match(_bare(text)) else Sub.MEMORY
    return FoundMemory(sub, key_for(topic_of(text)), worded, not is_about_the_person(text))
