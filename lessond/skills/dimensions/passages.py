"""Finds the parts that a skill should have, such as its usage and examples.

A heading only says where to look. The text below it must add something.
"""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain, groupby

from lessond.skills.description import EXCLUSION
from lessond.skills.outline import Heading
from lessond.skills.substance import Substance
from lessond.skills.substance.statements import Statement
from lessond.skills.vocabulary import folded, terms

_WHEN = re.compile(
    r"when to (?:use|apply|invoke|activate)|use (?:cases?|when|this)|triggers?\b|activation"
    r"|何时使用|什么时候|(?<!不)适用|使用(?:场景|时机)|应用场景|触发"
)
_WHEN_LINE = re.compile(
    r"use (?:this skill|this|it) (?:when|for|if)|当.{2,60}?时.{0,4}使用|(?<!不)适用于"
)
_WHEN_NOT = re.compile(
    r"not to use|not for|(?:do not|don't) use|out of scope|non-goals|limitations|boundaries"
    r"|不适用|不适合|不要使用|不该用|不使用|局限|边界"
)
_USAGE = re.compile(
    r"usage|how to|quick ?start|getting started|workflow|steps?\b|process|procedure|instructions"
    r"|\bcli\b|commands|用法|使用方[法式]|使用说明|如何|快速开始|流程|步骤|操作|命令"
)
_EXAMPLES = re.compile(r"examples?\b|walkthrough|samples?\b|示例|例子|案例|样例|范例|举例")
_EXAMPLE_LINE = re.compile(
    r"^\W*(?:<(?:good-|bad-|anti-)?example|[✅❌]|(?:example(?: \d+)?|input|user|before|good|bad"
    r"|示例\d*|输入|用户|正确|错误|原文)\W{0,3}[:：])"
)
_RELATED = re.compile(
    r"related|see also|(?:other|companion) skills|相关\s?(?:技能|skill)|参见|另见|关联"
)
_SKILL_NAME = re.compile(
    r"(?<![\w./-])[a-z][a-z0-9]*(?:[-:][a-z0-9]+)+(?![a-z./-])|(?<=[`*])[a-z]+(?=[`*])"
)
_NAMED_SKILL = re.compile(r"[`*]([a-z][\w:-]+)[`*]+ ?(?:skill|技能)|the ([a-z]+-[\w-]+) skill")
_OUTPUTS = re.compile(
    r"outputs?\b|deliverables?|artifacts?|report (?:format|structure)|输出|交付|产出|产物"
)
_OUTPUT_LINE = re.compile(
    r"\b(?:outputs?|produces?|delivers?|saves?|writes?|returns?)\b.{0,60}"
    r"(?:\.(?:md|json|html|csv|pdf|png|xlsx|docx|ya?ml)|\b(?:report|table|json|markdown))\b"
    r"|(?:输出|生成|交付|保存|返回).{0,30}(?:文件|报告|表格|清单|json|markdown)"
)
_STEP = re.compile(r"\W*(?:\d+[.)、]|step \d|第.步)")
_ENOUGH = 4  # specific words that the skill has not used before
_EXAMPLE_LINES = 6


class Passages:
    """Each method gives the line on which a real passage of that kind begins, or None."""

    def __init__(self, substance: Substance, described: frozenset[str]) -> None:
        self._described = described
        self._lines = [
            (statement, folded(statement.line.text))
            for statement in substance.statements
            if not statement.padding
        ]
        self._uses = Counter(chain.from_iterable(s.terms for s, _ in self._lines))
        self._sections = [
            (_title(headings), [statement for statement, _ in lines])
            for headings, lines in groupby(self._lines, lambda pair: pair[0].line.headings)
        ]

    def when_to_use(self) -> int | None:
        return self._under(_WHEN) or self._at(_WHEN_LINE)

    def when_not(self) -> int | None:
        return self._under(_WHEN_NOT) or self._at(EXCLUSION)

    def usage(self) -> int | None:
        steps = [s for s, text in self._lines if s.actionable and _STEP.match(text)]
        return self._under(_USAGE) or (self._first_real([steps]) if len(steps) >= 3 else None)

    def code(self) -> int | None:
        code = (s for s, _ in self._lines if s.line.fence and s.actionable)
        blocks = (list(block) for _, block in groupby(code, lambda s: s.line.fence))
        return self._first_real(blocks, enough=2)

    def examples(self) -> int | None:
        return self._under(_EXAMPLES) or self._at(_EXAMPLE_LINE, _EXAMPLE_LINES)

    def outputs(self) -> int | None:
        return self._under(_OUTPUTS) or self._at(_OUTPUT_LINE)

    def related_skills(self, own_name: str) -> int | None:
        """Find a line that names another skill and also says what that skill is for."""
        listed = [s for title, lines in self._sections if _RELATED.search(title) for s in lines]
        mentions = [(s, _SKILL_NAME.findall(s.line.text)) for s in listed]
        mentions += [
            (s, ["".join(name) for name in _NAMED_SKILL.findall(text)])
            for s, text in self._lines
            if "skill" in text or "技能" in text
        ]
        for statement, names in mentions:
            named = terms(" ".join(name for name in names if name != own_name))
            if named and len(statement.terms - named) >= 2 and statement.pertinent:
                return statement.line.number
        return None

    def _under(self, heading: re.Pattern[str]) -> int | None:
        return self._first_real(lines for title, lines in self._sections if heading.search(title))

    def _at(self, cue: re.Pattern[str], length: int = 1) -> int | None:
        return self._first_real(
            [statement for statement, _ in self._lines[index : index + length]]
            for index, (first, text) in enumerate(self._lines)
            if (length > 1 or len(first.new_terms) >= _ENOUGH) and cue.search(text)
        )

    def _first_real(self, passages: Iterable[list[Statement]], enough: int = _ENOUGH) -> int | None:
        """Find the first passage that adds new terms and shares some with the rest of the skill."""
        for passage in passages:
            new_terms = frozenset().union(*(statement.new_terms for statement in passage))
            if len(new_terms - self._described) < enough or not any(s.pertinent for s in passage):
                continue
            here = Counter(term for statement in passage for term in statement.terms)
            shared = sum(
                term in self._described or self._uses[term] > n for term, n in here.items()
            )
            if shared >= min(_ENOUGH, len(here) / 6):
                return passage[0].line.number
        return None


def _title(headings: tuple[Heading, ...]) -> str:
    """Join a section's title to those of its parents, leaving out the title of the whole skill."""
    parents = [heading for heading in headings[:-1] if heading.level > 1]
    return folded(" / ".join(heading.title for heading in (*parents, *headings[-1:])))
