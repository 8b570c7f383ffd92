"""Repairs that need no model. Each returns the files that it would change, with their text."""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence

from lessond.skills.dimensions.completeness import exists, links_in, unmentioned
from lessond.skills.dimensions.density import empty_code_blocks
from lessond.skills.frontmatter import MAX_NAME, UNCLOSED
from lessond.skills.outline import BodyLine, LineKind, outline
from lessond.skills.padding import is_labelled_keywords, is_only_placeholder
from lessond.skills.skill import SKILL_FILE, Files, Skill
from lessond.skills.substance import substance_of
from lessond.skills.vocabulary import is_chinese, terms

_MOST_LISTED = 12
_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)]) ")


def with_entry(skill: Skill, key: str, value: str) -> str:
    """Return the skill's text with one frontmatter key set, and every other line as it was."""
    plain = re.fullmatch(r"[^\W\d](?:[^:#\n]|:(?=\S))*(?<!\s)", value)
    line = f"{key}: {value if plain else json.dumps(value, ensure_ascii=False)}"
    if not skill.frontmatter.source:
        return f"---\n{line}\n---\n{skill.text}"
    lines = skill.text.split("\n")
    if entry := skill.frontmatter.entries.get(key):
        lines[entry.line - 1 : entry.last_line] = [line]
    else:
        closing = skill.frontmatter.source.rstrip().count("\n")
        first = min((each.line - 1 for each in skill.frontmatter.entries.values()), default=closing)
        lines.insert(first if key == "name" else closing, line)
    return "\n".join(lines)


def mend_frontmatter(skill: Skill) -> Files:
    if _is_unclosed(skill):
        # Unless its keys stop at a blank line or a heading, only the author knows where it ends.
        if not (keys := UNCLOSED.match(skill.text)):
            return {}
        skill = skill.with_text(f"{keys[0]}---\n{skill.text[keys.end() :]}")
    if not skill.frontmatter.source:
        return mend_name(skill)
    skill = skill.with_text(skill.text.lstrip())
    for entry in skill.frontmatter.entries.values():
        if entry.fault:
            skill = skill.with_text(with_entry(skill, entry.key, str(entry.value)))
    return {SKILL_FILE: skill.text}


def mend_name(skill: Skill) -> Files:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", skill.folder.name).lower())
    name = "-".join(words)[:MAX_NAME].rstrip("-")
    return {SKILL_FILE: with_entry(skill, "name", name)} if name and not _is_unclosed(skill) else {}


def describe_from_body(skill: Skill) -> Files:
    """Use the body's opening sentence as the description, if there is none."""
    first = next((s for s in substance_of(skill).statements if s.line.kind is LineKind.PROSE), None)
    if (
        skill.description
        or _is_unclosed(skill)
        or not first
        or len(first.terms - terms(skill.name)) < 3
    ):
        return {}
    sentence = re.match(r"\w.{10,400}?(?:[。！]|[.!](?= |$))", first.line.text)
    return {SKILL_FILE: with_entry(skill, "description", sentence[0])} if sentence else {}


def correct_links(skill: Skill) -> Files:
    """Point a dead link at the one shipped file that has its name."""
    text = skill.text
    for target in links_in(substance_of(skill)):
        base = target.rpartition("/")[2].lower()
        namesakes = [name for name in skill.files if name.rpartition("/")[2].lower() == base]
        if len(namesakes) == 1 and not exists(skill, target):
            whole_path = rf"(?<![\w/-])(?:\./)?{re.escape(target)}(?![\w-])"
            text = re.sub(whole_path, namesakes[0].replace("\\", r"\\"), text)
    return {SKILL_FILE: text}


def list_unmentioned(skill: Skill) -> Files:
    """Link each guide that nothing refers to, under its own title."""
    titles = {
        name: heading.headings[-1].title
        for name in unmentioned(skill)[:_MOST_LISTED]
        if name.endswith(".md") and len(terms(text := skill.files[name] or "")) > 10
        if (heading := next(outline(text))).kind is LineKind.HEADING
    }
    links = "".join(f"- [{title}]({name.replace(' ', '%20')})\n" for name, title in titles.items())
    title = "延伸阅读" if is_chinese(skill.body) else "Further reading"
    return {SKILL_FILE: f"{skill.text.rstrip()}\n\n## {title}\n\n{links}"} if links else {}


def remove_padding(skill: Skill) -> Files:
    """Delete only what is certainly empty. Filler is for the author, or a model, to judge."""
    substance = substance_of(skill)
    fences = empty_code_blocks(substance)
    unwanted = {line.number for line in substance.lines if line.fence in fences}
    for above, line in zip((None, *substance.lines), substance.lines, strict=False):
        if (
            line.kind is LineKind.PROSE
            and above
            and above.text == line.text
            and len(line.text) > 20
        ):
            unwanted.add(line.number)
    for passage in _passages(substance.lines):
        # Among real lines, "TODO" may be a ticket's state or the last word of a sentence.
        if all(line.kind is LineKind.PROSE and is_only_placeholder(line.text) for line in passage):
            unwanted.update(line.number for line in passage)
    unwanted |= {line.number for line in substance.lines if _is_trigger_list(line, skill)}
    unwanted |= set(_emptied_headings([ln for ln in substance.lines if ln.number not in unwanted]))
    kept: list[str] = []
    for number, text in enumerate(skill.text.split("\n"), 1):
        closes_gap = not text and number - 1 in unwanted and kept[-1:] == [""]
        if closes_gap:
            unwanted.add(number)
        elif number not in unwanted:
            kept.append(text)
    return {SKILL_FILE: "\n".join(kept).rstrip("\n") + "\n"} if unwanted else {}


def _passages(lines: Sequence[BodyLine]) -> list[list[BodyLine]]:
    """Group the prose into paragraphs, lists and tables, each with the line that introduces it."""
    passages: list[list[BodyLine]] = []
    for above, line in zip((None, *lines), lines, strict=False):
        if above and above.kind is line.kind is LineKind.PROSE and _runs_on(above, line):
            passages[-1].append(line)
        else:
            passages.append([line])
    return passages


def _runs_on(above: BodyLine, line: BodyLine) -> bool:
    if above.number + 1 == line.number or above.text.rstrip("* ").endswith((":", "：")):
        return True
    return bool(_ITEM.match(above.text) and _ITEM.match(line.text))


def _is_unclosed(skill: Skill) -> bool:
    return not skill.frontmatter.source and skill.text.lstrip().startswith("---")


def _is_trigger_list(line: BodyLine, skill: Skill) -> bool:
    """Whether the line lists keywords, which do nothing in a body that is read after choosing."""
    if line.kind is not LineKind.PROSE or not is_labelled_keywords(line):
        return False
    listed = terms(line.text)
    echoes = len(listed & terms(skill.description)) * 4 >= len(listed) > 0
    return echoes and line.text.count(",") >= 5


def _emptied_headings(lines: list[BodyLine]) -> Iterator[int]:
    used = {
        heading for line in lines if line.kind is not LineKind.HEADING for heading in line.headings
    }
    for line in lines:
        if line.kind is not LineKind.HEADING or (heading := line.headings[-1]) in used:
            continue
        # A title, or a heading that is a whole sentence, says something by itself.
        if heading.level > 1 and len(terms(heading.title)) < 2 and "#" in line.text:
            yield line.number
