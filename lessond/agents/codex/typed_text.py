"""The words that a person typed, out of the prompts that Codex and its editors build."""

import re
from collections.abc import Collection, Iterator

from lessond.agents.fields import digest, inside, mapping, parse, parsed, string, without_injected

_GENERATED = re.compile(
    r"# AGENTS\.md instructions|<(?:skill>|codex_internal_context|heartbeat>|image\b|/image>)"
    r"|Implement the plan\.$|PLEASE IMPLEMENT THIS PLAN:|A previous agent produced the plan below"
    r"|Generate a file named AGENTS\.md that serves as a contributor guide"
    r"|Automation: .*\nAutomation ID:|Another language model started to solve this problem"
    r"|You are performing a CONTEXT CHECKPOINT COMPACTION"
)
_AFTER_EDITOR_CONTEXT = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
_REPLY_TAG = "send_user_message_question_reply"
_NOTE = "user_note:"


def in_prompt(text: str) -> str:
    if text.lstrip().startswith("# Response annotations") and "## My request" not in text:
        return ""
    text = without_injected(_AFTER_EDITOR_CONTEXT.split(text, maxsplit=1)[-1])
    return "" if _GENERATED.match(text) else text


def beside_prompt(text: str, offered: Collection[str]) -> Iterator[str]:
    """Comments on parts of a reply, and answers to questions that the agent did not wait for."""
    for comment in _listed("response-annotations", text):
        yield string(mapping(comment).get("annotation"))
    for reply in _listed(_REPLY_TAG, text):
        yield _written(mapping(reply).get("answer"), offered)


def in_answers(output: str, offered: Collection[str]) -> Iterator[str]:
    for question in mapping(mapping(parse(output)).get("answers")).values():
        for answer in mapping(question).get("answers") or ():
            yield _written(answer, offered)


def options_in(arguments: object) -> list[str]:
    """Digests of the answers that a question offers. The agent worded those."""
    given = mapping(parsed(arguments))
    return [
        digest(mapping(option).get("label", option))
        for question in given.get("questions") or ()
        for option in question.get("options") or ()
    ]


def _written(answer: object, offered: Collection[str]) -> str:
    is_picked = answer == "None of the above" or digest(answer) in offered
    return "" if is_picked else string(answer).removeprefix(_NOTE).strip()


def _listed(tag: str, text: str) -> list[object]:
    value = parse(inside(tag, text)) if f"<{tag}>" in text else []
    return value if isinstance(value, list) else [value]
