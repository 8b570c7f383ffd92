"""Read a learning rules file. Nothing in it is an error: what is not understood is a warning."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import zip_longest
from typing import TypeVar

from lessond.lessons.policy.phrases import (
    BUILT_IN,
    BUILT_IN_WITH_CUES,
    PLACEHOLDER,
    Phrase,
    Topic,
    folded,
)
from lessond.lessons.policy.steering import Policy, StandingAnswer, Steer, Trigger
from lessond.lessons.policy.thresholds import StatedNumber, Threshold, read_number, settle
from lessond.text.markdown import Line, LineShape, Page, read_page, unwrapped

_Meaning = TypeVar("_Meaning")


class PolicySection(Enum):
    TRIGGERS = auto()
    NON_TRIGGERS = auto()
    ANTI_PATTERNS = auto()
    STAGES = auto()
    CONFIRMATION = auto()
    BACKGROUND = auto()  # usual in such a file, but sets nothing
    UNKNOWN = auto()


_HEADINGS = {
    PolicySection.NON_TRIGGERS: r"(?:\bnot|n't|\bnon|\bnever)[- ](?:a )?trigger|^ignore"
    r"|[不非].{0,2}触发|^忽略",
    PolicySection.ANTI_PATTERNS: r"anti-? ?pattern|(?:never|not|n't)(?: to)? learn|^avoid"
    r"|反面?模式|(?:不|不要|禁止)学|^避免",
    PolicySection.TRIGGERS: r"trigger|触发",
    PolicySection.CONFIRMATION: r"confirm|answers|确认",
    PolicySection.STAGES: r"stage|evolution|threshold|阶段|演[变化进]|进化|阈值",
    PolicySection.BACKGROUND: r"classification|revers|quality|example|^notes?$"
    r"|分类|[逆反]转|撤销|质量|示例|备注",
}
_BELOW_EVERY_HEADING = 7
_ITALIC = re.compile(r"(?<![\w*])([*_]{1,2})([^*_]+)\1(?![\w*])")
_COLUMN_NAME = re.compile(
    r"\| ?(?:trigger|phrase|stage|answer|topic|触发(?:词|器|条件)?|短语|阶段|回答|话题) ?\|", re.I
)


def meanings(text: str, patterns: Mapping[_Meaning, str]) -> list[_Meaning]:
    """The keys whose pattern occurs in `text`, in the table's order."""
    text = folded(text).lower()
    return [meaning for meaning, pattern in patterns.items() if re.search(pattern, text)]


def sectioned(page: Page) -> Iterator[tuple[PolicySection, Line]]:
    """Each line that has content. A heading that means nothing to us continues its parent."""
    open_sections = [(0, PolicySection.UNKNOWN)]
    for line in _content(page):
        named = meanings(line.text, _HEADINGS) if _may_be_heading(line) else []
        if named or (line.shape is LineShape.HEADING and not line.fenced):
            level = line.level or _BELOW_EVERY_HEADING
            while open_sections[-1][0] >= level:
                open_sections.pop()
            open_sections.append((level, named[0] if named else open_sections[-1][1]))
        else:
            yield open_sections[-1][1], line


def _may_be_heading(line: Line) -> bool:
    is_label = line.bold or (line.text.endswith((":", "：")) and len(line.text) < 30)
    return not line.fenced and (
        line.shape is LineShape.HEADING or (line.shape is LineShape.PROSE and is_label)
    )


def _content(page: Page) -> Iterator[Line]:
    """The lines without breaks, table headers and italic marks."""
    lines = list(unwrapped(page.lines))
    for line, following in zip_longest(lines, lines[1:]):
        above_rule = following is not None and following.shape is LineShape.TABLE_RULE
        is_header = above_rule or _COLUMN_NAME.match(folded(line.text))
        if line.text and not is_header:
            yield replace(line, text=_ITALIC.sub(r"\2", line.text))


_MOST_TOPIC_WORDS = 4
_QUOTED = re.compile(
    r'["“]([^"“”]+)["”]|[「『]([^」』]+)[」』]|`([^`]+)`|(?<!\w)[\'‘](.+?)[\'’](?!\w)'
)
_ARROW = re.compile(r"→|[-=]>|——| [—–-] ")
_ASIDE = re.compile(r"[(（]([^()（）]*)[)）]")
_EXAMPLES_FOLLOW = re.compile(r"\b(?:such as|including|like|e\.g\.)|例如|比如|包括", re.I)
_OR = re.compile(r"[,;:/，；：、]|\b(?:or|and|etc)\b|或者?|以及|(?<=..)[和与及](?=..)", re.I)

_IGNORE = re.compile(
    r"^\W*(?:ignore|skip|discard|(?:do not|don't|never) (?:log|learn|record)|(?:do )?nothing"
    r"|忽略|跳过|不要?(?:记录|学习))"
)
_NEGATED = re.compile(r"(?:\b(?:not|never|no)\b|n't|不)[^,;]*")
_ACTIONS = {
    Steer.LOG: r"\b(?:log|record|save|learn|remember|note|add|tentative)|记录|记住|保存|学习",
    Steer.PRIORITY: r"priorit|repeat|优先|重复",
    Steer.PROMOTE: r"promot|permanent|\bask|confirm|[提晋]升|升级|永久|询问|确认",
    Steer.SCOPE: r"project|scope|项目",
}
_ANSWERS = {
    StandingAnswer.NO: r"^\W*(?:no\b|never\b|不|否)|case[- ]by[- ]case|视情况|看情况",
    StandingAnswer.HERE: r"\b(?:only|here)\b|this (?:project|context)|[仅只]",
    StandingAnswer.ALWAYS: r"always|everywhere|^\W*(?:yes\b|是)|总是|始终|永远|一直",
}


class NotUnderstoodError(ValueError):
    """Why a line sets nothing."""


def cells(line: Line) -> list[str]:
    """A row's cells, or an item's parts on either side of an arrow or a dash."""
    if line.shape is LineShape.ROW:
        return [cell.strip() for cell in line.text.strip("|").split("|")]
    masked = _QUOTED.sub(lambda quote: "_" * len(quote[0]), line.text)
    if arrow := _ARROW.search(masked):
        return [line.text[: arrow.start()].strip(), line.text[arrow.end() :].strip()]
    return [line.text]


def trigger_phrases(line: Line) -> tuple[list[Phrase], str]:
    """A trigger's phrases, and the text that names its action."""
    first, *others = cells(line)
    if quotes := list(_QUOTED.finditer(first)):
        return _quoted_phrases(first), others[-1] if others else first[quotes[-1].end() :]
    reads_as_phrase = PLACEHOLDER.search(first) or first.endswith((":", "："))
    phrase = Phrase.parse(first) if reads_as_phrase else None
    return [phrase] if phrase else [], others[-1] if others else ""


def actions_in(text: str) -> frozenset[Steer]:
    """What a trigger does: nothing at all if it is to be ignored, and LOG if it does not say."""
    text = folded(text).lower()
    if _IGNORE.search(text):
        return frozenset()
    actions = meanings(_NEGATED.sub("", text), _ACTIONS)
    if not actions and re.search(r"\w", text):
        raise NotUnderstoodError("the action is not log, raise priority, promote, scope or ignore")
    return frozenset(actions or [Steer.LOG])


def filters_in(text: str) -> tuple[list[Phrase | Topic], list[str]]:
    """What an item forbids, and the built-in rules that it restates."""
    phrases = _quoted_phrases(text)
    if phrases and _QUOTED.match(text):
        return [*phrases], []
    plain = folded(text)
    if built_in := [name for name, cue in BUILT_IN.items() if cue.search(plain)]:
        has_cues = BUILT_IN_WITH_CUES.issuperset(built_in)
        return [phrase for phrase in phrases if has_cues and phrase.distinctive], built_in
    topics = _topics(_QUOTED.sub(" ", text))
    if not (phrases or topics):
        raise NotUnderstoodError("name a topic in a few words, or put a phrase in quotes")
    return [*phrases, *topics], []


def answers_in(line: Line) -> list[StandingAnswer]:
    if " / " in line.text:
        options = line.text.split(" / ")
    else:
        options = [] if line.shape is LineShape.PROSE else cells(line)[:1]
    return [answer for option in options for answer in meanings(option, _ANSWERS)[:1]]


def _quoted_phrases(text: str) -> list[Phrase]:
    quotes = ("".join(groups).strip() for groups in _QUOTED.findall(text))
    return [phrase for quote in quotes if (phrase := Phrase.parse(quote))]


def _topics(text: str) -> list[Topic]:
    # An aside that lists things gives examples of the topic; any other only comments on it.
    text = _ASIDE.sub(lambda aside: f",{aside[1]}," if _OR.search(aside[1]) else " ", text)
    names = (name.strip(" .。") for name in _OR.split(_EXAMPLES_FOLLOW.sub(",", text)))
    topics = [topic for name in names if (topic := Topic.parse(name))]
    # The pieces of a long sentence are not topics: one of them could be any common word.
    sizes = (len(topic.stems) + len("".join(topic.runs)) // 2 for topic in topics)
    return topics if all(size <= _MOST_TOPIC_WORDS for size in sizes) else []


_LONGEST_LINE = 500
_STAGES = {
    Threshold.EMERGING: r"^\W*(?:emerging|新兴|[初浮涌显]现|萌芽|形成中)",
    Threshold.PENDING: r"^\W*(?:pending|待定|待确认|待处理|等待)",
    Threshold.ARCHIVE: r"^\W*(?:archive|已?[归存]档)",
    None: r"^\W*(?:tentative|confirmed|暂定|试探|初步|临时|已?确认)",  # these have no number to set
}
_ROW_NUMBER = re.compile(r"^\| ?\d+ ?\|")
_REPEATS = re.compile(
    r"^\W*(?:the )?(?:same|repeat)|similar correction|相同|同样|同一|重复|[类相]似", re.I
)
_EDITS = re.compile(r"^\W*user edits|^\W*用户(?:编辑|修改)", re.I)
_NO_SECTION = (
    "no section was recognised, so the defaults apply; "
    'use headings such as "Triggers", "Stages" and "Never learn"'
)


def parse_policy(text: str) -> Policy:
    page = read_page(text)
    lines = list(sectioned(page))
    draft = _Draft(warnings=list(page.problems))
    if not any(section is not PolicySection.UNKNOWN for section, _ in lines):
        return Policy(warnings=(*page.problems, _NO_SECTION))
    for section, line in lines:
        try:
            draft.read(section, line)
        except NotUnderstoodError as error:
            excerpt = line.text if len(line.text) <= 60 else line.text[:59] + "…"
            draft.warnings.append(f"line {line.number}: {error}: {excerpt}")
    return draft.policy()


@dataclass
class _Draft:
    warnings: list[str]
    triggers: list[Trigger] = field(default_factory=list)
    non_triggers: list[Phrase | Topic] = field(default_factory=list)
    anti_patterns: list[Phrase | Topic] = field(default_factory=list)
    built_in: list[str] = field(default_factory=list)
    stage_claims: list[StatedNumber] = field(default_factory=list)
    repeat_claims: list[StatedNumber] = field(default_factory=list)
    answers: dict[StandingAnswer, int] = field(
        default_factory=dict
    )  # with the line that offers each

    def read(self, section: PolicySection, line: Line) -> None:
        # The answers are usually shown in a fenced dialogue; any other fence is an example.
        if section is PolicySection.BACKGROUND or (
            line.fenced and section is not PolicySection.CONFIRMATION
        ):
            return
        is_prose = line.shape is LineShape.PROSE
        if is_prose and section is PolicySection.UNKNOWN:
            return
        if len(line.text) > _LONGEST_LINE:
            raise NotUnderstoodError(f"over {_LONGEST_LINE} characters")
        match section:
            case PolicySection.CONFIRMATION:
                self._read_confirmation(line)
            case PolicySection.STAGES:
                self._read_stage(line)
            case PolicySection.UNKNOWN:
                raise NotUnderstoodError("not under a heading that lessond knows")
            case _ if is_prose:
                if not line.text.endswith((":", "：")):
                    raise NotUnderstoodError("only list items and table rows are read here")
            case PolicySection.TRIGGERS:
                self._read_trigger(line)
            case PolicySection.NON_TRIGGERS:
                self._read_filter(line, self.non_triggers)
            case PolicySection.ANTI_PATTERNS:
                self._read_filter(line, self.anti_patterns)

    def policy(self) -> Policy:
        values, disagreements = settle(self.stage_claims + self.repeat_claims)
        warnings = self.warnings + disagreements
        if self.answers.keys() == {StandingAnswer.NO}:
            warnings.append(
                f"line {self.answers[StandingAnswer.NO]}: no answer says yes; all are offered"
            )
        offered = frozenset({*self.answers, StandingAnswer.NO})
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

    def _read_trigger(self, line: Line) -> None:
        phrases, action = trigger_phrases(line)
        if phrases:
            if actions := actions_in(action):
                self.triggers += [Trigger(phrase, actions) for phrase in phrases]
            else:
                self.non_triggers += phrases
        elif _REPEATS.search(folded(line.text)):
            self.repeat_claims.append(_claim(Threshold.PENDING, line))
        elif _EDITS.search(folded(line.text)):
            self.built_in.append("edits to the agent's output, when a message mentions them")
        else:
            raise NotUnderstoodError("a trigger needs a phrase in quotes")

    def _read_filter(self, line: Line, filters: list[Phrase | Topic]) -> None:
        found, built_in = filters_in(cells(line)[0])
        filters += found
        self.built_in += built_in

    def _read_stage(self, line: Line) -> None:
        stages = meanings(_ROW_NUMBER.sub("", line.text), _STAGES)
        if not stages and line.shape is not LineShape.PROSE:
            raise NotUnderstoodError("not one of the five stages")
        self.stage_claims += [_claim(stage, line) for stage in stages if stage]

    def _read_confirmation(self, line: Line) -> None:
        if answers := answers_in(line):
            self.answers |= dict.fromkeys(answers, line.number)
        elif line.fenced:
            return
        elif _REPEATS.search(folded(line.text)):
            self.repeat_claims.append(_claim(Threshold.PENDING, line))
        elif line.shape is not LineShape.PROSE:
            raise NotUnderstoodError("not one of the three answers")


def _claim(threshold: Threshold, line: Line) -> StatedNumber:
    value = read_number(folded(_ROW_NUMBER.sub("", line.text)), threshold)
    if value is None:
        raise NotUnderstoodError("no usable whole number")
    return StatedNumber(threshold, value, line.number)
