"""Parse a learning rules file. Nothing in it is an error: what is not understood is a warning."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TypeVar

from lessond.lessons.policy.phrases import Phrase, Topic, folded
from lessond.lessons.policy.steering import Policy, StandingAnswer, Steer, Trigger
from lessond.lessons.policy.thresholds import StatedNumber, Threshold, read_number, settle
from lessond.text.display import excerpt
from lessond.text.markdown import Line, LineShape, read_page

_Meaning = TypeVar("_Meaning")


class _Section(Enum):
    TRIGGERS = auto()
    NON_TRIGGERS = auto()
    ANTI_PATTERNS = auto()
    STAGES = auto()
    CONFIRMATION = auto()
    BACKGROUND = auto()  # usual in such a file, but sets nothing
    UNKNOWN = auto()


# Each table is searched in order, in folded lower-case text.
_HEADINGS = {
    _Section.NON_TRIGGERS: r"(?:\bnot|n't|\bnon|\bnever)[- ](?:a )?trigger|^ignore"
    r"|[不非].{0,2}触发|^忽略",
    _Section.ANTI_PATTERNS: r"anti-? ?pattern|(?:never|not|n't)(?: to)? learn|^avoid"
    r"|反面?模式|(?:不|不要|禁止)学|^避免",
    _Section.TRIGGERS: r"trigger|触发",
    _Section.CONFIRMATION: r"confirm|answers|确认",
    _Section.STAGES: r"stage|evolution|阶段|演[变化进]|进化",
    _Section.BACKGROUND: r"classification|revers|quality|example|^notes?$"
    r"|分类|[逆反]转|撤销|质量|示例|备注",
}
_ACTIONS = {
    Steer.LOG: r"\blog|记录",
    Steer.PRIORITY: r"priorit|repeat|优先",
    Steer.PROMOTE: r"promot|permanent|[提晋]升",
    Steer.SCOPE: r"project|scope|项目",
}
_ANSWERS = {
    StandingAnswer.NO: r"^\W*(?:no\b|不|否)|case[- ]by[- ]case",
    StandingAnswer.HERE: r"\bonly\b|[仅只]",
    StandingAnswer.ALWAYS: r"always|总是|始终|永远",
}
_STAGES = {
    Threshold.EMERGING: r"^[\W_]*(?:emerging|新兴|[初浮涌显]现|萌芽)",
    Threshold.PENDING: r"^[\W_]*(?:pending|待定|待确认|待处理)",
    Threshold.ARCHIVE: r"^[\W_]*(?:archive|已?[归存]档)",
    None: r"^[\W_]*(?:tentative|confirmed|暂定|试探|初步|已?确认)",  # these have no number to set
}
# Items that describe a kind of evidence and not a topic. Their words would make a bad filter.
_BUILT_IN = {
    "silence": r"^silence(?! ?\w)|^沉默",
    "one instance": r"\b(?:single|one)[- ](?:instance|time)\b(?! pass| code)"
    r"|单[一个次](?:实例|事件)",
    "hypotheticals": r"^hypothetical|^假设",
    "other people's preferences": r"(?:third[- ]party|other (?:people|user)s?'?s?) (?:pref|pattern)"
    r"|from other users|(?:第三方|他人|其他用户)的?(?:偏好|模式)",
    "group chat": r"group[- ]chats?(?: pattern|(?! ?\w))|^群聊(?:模式|\W|$)",
    "implied preferences": r"implied preference|隐含的?偏好",
    "what makes the user comply": r"\bmakes? .{0,20}\bcomply|[顺服]从",
    "emotional vulnerabilities": r"emotional (?:trigger|vulnerab)|情[绪感](?:触发|弱点)",
    "what would unsettle the user": r"\bfeels? .?creepy",
    "drawing too much from the evidence": r"style over substance|preference stability"
    r"|context[- ](?:shift|specific)",
}
_IGNORE = re.compile(r"\W*(?:ignore|忽略)")
_NEGATED = re.compile(r"(?:\b(?:not|never|no)\b|n't|不)[^,;]*")
_REPEATS = re.compile(r"(?:same|similar) correction|(?:相同|同样|同一|[类相]似)的?纠正")

_QUOTED = re.compile(
    r'["“]([^"“”]+)["”]|[「『]([^」』]+)[」』]|`([^`]+)`|(?<!\w)[\'‘](.+?)[\'’](?!\w)'
)
_NEXT_CELL = re.compile(r"→|[-=]>|——| [|—–-] ")
_ASIDE = re.compile(r"[(（]([^()（）]*)[)）]")
_NEXT_TOPIC = re.compile(
    r"[,;:/，；：、]|\b(?:or|and|etc|such as|including|like|e\.g)\b"
    r"|或者?|以及|例如|比如|包括|(?<=..)[和与及](?=..)",
    re.IGNORECASE,
)
_MOST_TOPIC_WORDS = 4
_LONGEST_LINE = 500
_NO_SECTION = (
    "no section was recognised, so the defaults apply; "
    'use headings such as "Triggers", "Stages" and "Never learn"'
)


def parse_policy(text: str) -> Policy:
    page = read_page(text, join_wrapped=True)
    lines = list(_in_sections(page.lines))
    if all(section is _Section.UNKNOWN for section, _ in lines):
        return Policy(warnings=(*page.problems, _NO_SECTION))
    draft = _Draft(warnings=list(page.problems))
    for section, line in lines:
        try:
            draft.read(section, line)
        except _NotUnderstoodError as error:
            draft.warnings.append(f"line {line.number}: {error}: {excerpt(line.text, 60)}")
    return draft.policy()


class _NotUnderstoodError(ValueError):
    """Says why a line sets nothing."""


@dataclass
class _Draft:
    """What the lines read so far have set."""

    warnings: list[str]
    triggers: list[Trigger] = field(default_factory=list)
    non_triggers: list[Phrase | Topic] = field(default_factory=list)
    anti_patterns: list[Phrase | Topic] = field(default_factory=list)
    built_in: list[str] = field(default_factory=list)
    stage_numbers: list[StatedNumber] = field(default_factory=list)
    other_numbers: list[StatedNumber] = field(default_factory=list)  # stated outside Stages
    answer_lines: dict[StandingAnswer, int] = field(default_factory=dict)

    def read(self, section: _Section, line: Line) -> None:
        if len(line.text) > _LONGEST_LINE and line.shape in (LineShape.ITEM, LineShape.ROW):
            raise _NotUnderstoodError(f"over {_LONGEST_LINE} characters")
        match section, line.shape:
            case _Section.CONFIRMATION, LineShape.CODE if line.text.startswith(("- ", "* ")):
                # ClawHub's file lists the answers inside a fenced dialogue.
                self.answer_lines |= dict.fromkeys(_answers(line.text), line.number)
            case (_Section.BACKGROUND, _) | (_, LineShape.CODE):
                pass
            case _Section.TRIGGERS | _Section.CONFIRMATION, _ if _is_about_repeats(line):
                self.other_numbers.append(_number(Threshold.PENDING, line))
            case _, LineShape.PROSE:
                _check_prose(section, line.text)
            case _Section.TRIGGERS, _:
                self._read_trigger(line.text)
            case _Section.NON_TRIGGERS, _:
                self.non_triggers += self._read_filters(line.text)
            case _Section.ANTI_PATTERNS, _:
                self.anti_patterns += self._read_filters(line.text)
            case _Section.STAGES, _:
                if not (stages := _meanings(line.text, _STAGES)):
                    raise _NotUnderstoodError("not one of the five stages")
                self.stage_numbers += [_number(stage, line) for stage in stages if stage]
            case _Section.CONFIRMATION, _:
                if not (answers := _answers(line.text)):
                    raise _NotUnderstoodError("not one of the three answers")
                self.answer_lines |= dict.fromkeys(answers, line.number)
            case _:
                raise _NotUnderstoodError("not under a heading that lessond knows")

    def policy(self) -> Policy:
        values, disagreements = settle(self.stage_numbers + self.other_numbers)
        warnings = self.warnings + disagreements
        if self.answer_lines.keys() == {StandingAnswer.NO}:
            number = self.answer_lines[StandingAnswer.NO]
            warnings.append(f"line {number}: no answer says yes; all are offered")
        offered = frozenset({*self.answer_lines, StandingAnswer.NO})
        return Policy(
            emerging_at=values[Threshold.EMERGING],
            pending_at=values[Threshold.PENDING],
            archive_after_days=values[Threshold.ARCHIVE],
            answers=offered if len(offered) > 1 else frozenset(StandingAnswer),
            triggers=tuple(dict.fromkeys(self.triggers)),
            non_triggers=tuple(dict.fromkeys(self.non_triggers)),
            anti_patterns=tuple(dict.fromkeys(self.anti_patterns)),
            built_in=tuple(dict.fromkeys(self.built_in)),
            warnings=tuple(warnings),
        )

    def _read_trigger(self, text: str) -> None:
        first, *others = _cells(text)
        if phrases := _phrases(first):
            action = folded(others[-1] if others else _QUOTED.split(first)[-1]).lower()
            if _IGNORE.match(action):
                self.non_triggers += phrases
            else:
                self.triggers += [Trigger(phrase, _actions(action)) for phrase in phrases]
        elif first.lower().startswith(("user edits", "用户编辑", "用户修改")):
            self.built_in.append("edits to the agent's output, when a message mentions them")
        else:
            raise _NotUnderstoodError("a trigger needs a phrase in quotes")

    def _read_filters(self, text: str) -> list[Phrase | Topic]:
        text = _cells(text)[0]
        phrases = _phrases(text)
        if phrases and _QUOTED.match(text):
            return [*phrases]
        if built_in := _meanings(text, _BUILT_IN):
            self.built_in += built_in
            return []
        topics = _topics(_QUOTED.sub(" ", text))
        if not (phrases or topics):
            raise _NotUnderstoodError("name a topic in a few words, or put a phrase in quotes")
        return [*phrases, *topics]


def _in_sections(lines: tuple[Line, ...]) -> Iterator[tuple[_Section, Line]]:
    """Pair each line with its section. An unknown subheading continues the section above it."""
    open_sections = [(0, _Section.UNKNOWN)]
    for line in lines:
        if line.shape is LineShape.HEADING:
            while open_sections[-1][0] >= line.level:
                open_sections.pop()
            named = _meanings(line.text, _HEADINGS)
            open_sections.append((line.level, named[0] if named else open_sections[-1][1]))
        else:
            yield open_sections[-1][1], line


def _check_prose(section: _Section, text: str) -> None:
    """Prose may introduce the file or a list. Any other might be meant as a setting."""
    introduces = text.endswith((":", "：")) and _meanings(text, _HEADINGS)[:1] in ([], [section])
    if not (introduces or section is _Section.UNKNOWN):
        raise _NotUnderstoodError("only list items and table rows are read here")


def _meanings(text: str, patterns: Mapping[_Meaning, str]) -> list[_Meaning]:
    text = folded(text).lower()
    return [meaning for meaning, pattern in patterns.items() if re.search(pattern, text)]


def _cells(text: str) -> list[str]:
    """Split a row into cells, or an item at its arrows and dashes, but never inside quotes."""
    masked = _QUOTED.sub(lambda quote: "_" * len(quote[0]), text)
    edges = [0, *(at for found in _NEXT_CELL.finditer(masked) for at in found.span()), len(text)]
    return [text[start:end].strip() for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _phrases(text: str) -> list[Phrase]:
    quotes = ("".join(groups).strip() for groups in _QUOTED.findall(text))
    return [phrase for quote in quotes if (phrase := Phrase.parse(quote))]


def _topics(text: str) -> list[Topic]:
    # An aside that lists things gives examples of the topic; any other only comments on it.
    text = _ASIDE.sub(lambda aside: f",{aside[1]}," if _NEXT_TOPIC.search(aside[1]) else " ", text)
    names = (name.strip(" .。") for name in _NEXT_TOPIC.split(text))
    topics = [topic for name in names if (topic := Topic.parse(name))]
    # The pieces of a long sentence are not topics: one of them could be any common word.
    sizes = (len(topic.stems) + len("".join(topic.runs)) // 2 for topic in topics)
    return topics if all(size <= _MOST_TOPIC_WORDS for size in sizes) else []


def _actions(text: str) -> frozenset[Steer]:
    actions = _meanings(_NEGATED.sub("", text), _ACTIONS)
    if not actions and re.search(r"\w", text):
        raise _NotUnderstoodError("the action is not log, raise priority, promote, scope or ignore")
    return frozenset(actions or [Steer.LOG])


def _answers(text: str) -> list[StandingAnswer]:
    options = _cells(text)[0].split(" / ")
    return [answer for option in options for answer in _meanings(option, _ANSWERS)[:1]]


def _is_about_repeats(line: Line) -> bool:
    return bool(_REPEATS.search(folded(_QUOTED.sub("", line.text)).lower()))


def _number(threshold: Threshold, line: Line) -> StatedNumber:
    value = read_number(folded(line.text), threshold)
    if value is None:
        raise _NotUnderstoodError("no usable whole number")
    return StatedNumber(threshold, value, line.number)
