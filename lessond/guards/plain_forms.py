"""Drafting without a model: "use X, not Y", "never run X" and "never edit PATH".

The whole rule must be one of these, since any further word may be a condition.
"""

import re
from contextlib import suppress

from lessond.guards.drafts import CheckSpec, Draft
from lessond.guards.usage import Usage
from lessond.text.words import simplified

# "Use tabs, not spaces" has the same form, so a name counts only if it is known to be a program.
_PROGRAMS = frozenset(
    [
        "ack",
        "ag",
        "apt",
        "awk",
        "aws",
        "bat",
        "black",
        "brew",
        "bun",
        "bundle",
        "cargo",
        "cat",
        "cmake",
        "conda",
        "curl",
        "deno",
        "docker",
        "docker-compose",
        "eslint",
        "eza",
        "fd",
        "find",
        "flake8",
        "gcloud",
        "gem",
        "gh",
        "git",
        "go",
        "gradle",
        "grep",
        "helm",
        "isort",
        "jest",
        "just",
        "kill",
        "killall",
        "kubectl",
        "ls",
        "make",
        "mamba",
        "mise",
        "mocha",
        "mvn",
        "mypy",
        "ninja",
        "node",
        "npm",
        "npx",
        "pdm",
        "pip",
        "pip3",
        "pipenv",
        "pipx",
        "pkill",
        "pnpm",
        "pnpx",
        "podman",
        "poetry",
        "prettier",
        "psql",
        "pylint",
        "pyright",
        "pytest",
        "python",
        "python3",
        "rg",
        "rm",
        "rsync",
        "ruff",
        "scp",
        "sed",
        "ssh",
        "terraform",
        "tofu",
        "trash",
        "tsc",
        "uv",
        "uvx",
        "vitest",
        "wget",
        "yarn",
    ]
)
_SUBCOMMANDS = frozenset(
    [
        "add",
        "apply",
        "build",
        "checkout",
        "clean",
        "commit",
        "delete",
        "deploy",
        "destroy",
        "install",
        "merge",
        "publish",
        "pull",
        "push",
        "rebase",
        "reset",
        "restore",
        "stash",
        "test",
        "update",
        "upgrade",
    ]
)
_ALSO_WRITTEN = {"pip": ("pip3", "python* -m pip"), "--force": ("-f",), "-f": ("--force",)}

_CODE = r"`[^`]+`|[A-Za-z][\w.+-]*(?: [\w=-]+){0,2}?"
_PARTS = {
    "GOOD": f"(?P<good>{_CODE})",
    "BAD": f"(?P<bad>{_CODE})",
    "PATH": r"(?P<path>`[^`]+`|[\w.*/~-]+)",
    "NEVER": r"(?:never|do not|don['’]t)",
    "BUYAO": r"(?:永远|绝对|一律)?(?:不要|别|禁止|不许|不准|不得)再?",
    "YONG": r"(?:一律|始终|总是|统一|要|只|改)?使?用",
}
_FORMS = (
    r"(?:always |only )?use GOOD,? (?:not|and not|never|instead of|rather than) BAD",
    r"(?:always |only )?use GOOD[,;.] (?:and )?NEVER use BAD",
    r"NEVER (?:use|(?P<run>run)) BAD(?: here)?(?:[,;.] (?:always )?use GOOD(?: instead)?)?",
    r"NEVER (?:edit|modify|change|touch) (?:(?:any )?files (?:in|under) |anything in |the )?PATH"
    r"(?: file| folder| directory)?(?: by hand| directly| manually)?",
    r"YONG ?GOOD ?[，,]? ?(?:而不是|而非|不是|不|BUYAO)(?:使?用)? ?BAD",
    r"BUYAO(?:使?用|(?P<run>运行|执行|跑)) ?BAD(?: ?命令)?(?: ?[，,；] ?YONG ?GOOD)?",
    r"BUYAO(?:手动|直接)?(?:修改|编辑|改动|改|动) ?PATH ?(?:文件夹|文件|目录)?(?:[下里中]的文件)?",
)
_OPENING = r"(?:please |请)?(?:in this (?:project|repo(?:sitory)?), |(?:这个|本)项目[里中]?，?)?"
_CLOSING = r"(?: here| in this (?:project|repo(?:sitory)?))?[.!。！]?"


def plain_draft(rule: str, usage: Usage) -> Draft | None:
    for form in _FORMS:
        whole = re.sub("|".join(_PARTS), lambda name: _PARTS[name[0]], form)
        if found := re.fullmatch(f"{_OPENING}{whole}{_CLOSING}", simplified(rule), re.I | re.A):
            with suppress(ValueError):  # too long to be a check
                return _draft(found.groupdict(""), usage)
    return None


def _draft(parts: dict[str, str], usage: Usage) -> Draft | None:
    if path := parts.get("path"):
        # The sentence's full stop is no part of a name.
        name = path.strip("`") if path.startswith("`") else path.rstrip(".")
        is_path = " " not in name and re.search(r"[/*]|\.[A-Za-z]", name)
        return Draft((CheckSpec(kind="edit", paths=(name,)),)) if is_path else None
    bad = _command(parts["bad"], usage, is_run=bool(parts.get("run")))
    good = _command(parts["good"], usage, is_run=False) if parts["good"] else []
    if not bad or good is None or good[: len(bad)] == bad:
        return None
    options = [word for word in bad if word.startswith("-")]
    if bad[len(bad) - len(options) :] != options or len(options) > 1:
        return None
    command = " ".join(word for word in bad if word not in options)
    check = CheckSpec(
        kind="command",
        commands=(command, *_ALSO_WRITTEN.get(command, ())),
        arguments=(*options, *_ALSO_WRITTEN.get("".join(options), ())),
    )
    return Draft((check,), f"Use `{' '.join(good)}` instead." if good else "")


def _command(text: str, usage: Usage, *, is_run: bool) -> list[str] | None:
    """Its words, if it is surely a command."""
    is_code = text.startswith("`")
    written = text.strip("`") if is_code else text.rstrip(".")
    if not re.fullmatch(r"[\w./][\w ./=:+-]*", written, re.A):
        return None
    program, *rest = written.split()
    if program == "sudo":
        return None  # a check looks through it, to the program that it runs
    is_known = program in _PROGRAMS or usage.has_run(program) or (is_code and is_run)
    is_sure = is_code or all(
        word.startswith("-") or (not at and (word in _SUBCOMMANDS or usage.has_run(program, word)))
        for at, word in enumerate(rest)
    )
    return [program, *rest] if is_known and is_sure else None
