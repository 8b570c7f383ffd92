"""The programs that a shell command would run, and the files that it would write."""

import re
from collections.abc import Iterator
from os.path import basename, expanduser, join, normpath

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_PARSER = Parser(Language(tree_sitter_bash.language()))
_SHELLS = ("sh", "bash", "zsh", "dash")
# Programs that run the command which follows their own options, with the options that take a value.
_WRAPPERS = {
    "sudo": ("-u", "-g", "-C", "-D", "-h", "-p", "--user", "--group"),
    "doas": ("-u",),
    "env": ("-u", "-C", "--unset", "--chdir"),
    "xargs": ("-I", "-n", "-P", "-L", "-d", "-a", "-E", "-s"),
    "timeout": ("-k", "-s", "--signal", "--kill-after"),
    "nice": ("-n",),
    "stdbuf": ("-i", "-o", "-e"),
    **dict.fromkeys(("time", "nohup", "exec", "command", "builtin", "setsid"), ()),
}
_ASSIGNMENT = re.compile(r"\w+=")
_DURATION = re.compile(r"[\d.]+[smhd]?")
_OWN_FOLDER = ("subshell", "command_substitution", "process_substitution")
_DEEPEST_SHELL = 4


class Invocation:
    """One program with its arguments, quotes removed. A mere redirection has no program."""

    def __init__(self, words: list[str], folder: str, settings: list[str]) -> None:
        self.program = basename(words[0]) if words else ""
        self.arguments = words[1:]
        self.folder = folder
        self.settings = settings  # the `NAME=value` words before it
        self.written = [_path(folder, name) for name in _written_by(self.program, self.arguments)]


def runs_in(command: str, folder: str, depth: int = 0) -> Iterator[Invocation]:
    """In the order in which they are written. Text that is only passed along is not looked into."""
    tree = _PARSER.parse(command.encode(errors="replace"))
    # A stack, since nesting has no limit. Each subshell has its own box for the working folder.
    stack = [(tree.root_node, [folder])]
    while stack:
        node, here = stack.pop()
        if node.type == "command":
            yield from _runs_of(node, here, depth)
        elif node.type == "file_redirect" and (target := _redirected_to(node)):
            redirection = Invocation([], here[0], [])
            redirection.written = [_path(here[0], target)]
            yield redirection
        inner = [*here] if node.type in _OWN_FOLDER else here
        stack += ((child, inner) for child in reversed(node.named_children))


def _runs_of(node: Node, here: list[str], depth: int) -> Iterator[Invocation]:
    parts = [c for c in node.named_children if not c.type.endswith(("_redirect", "comment"))]
    words, settings = _unwrapped([*map(_word, parts), *_words_after_redirects(node)])
    if not words:
        return
    yield (run := Invocation(words, here[0], settings))
    if run.program in ("cd", "pushd") and run.arguments and "$" not in run.arguments[-1]:
        here[0] = _path(here[0], run.arguments[-1])
    elif depth < _DEEPEST_SHELL and (script := _script_of(run)):
        yield from runs_in(script, here[0], depth + 1)


def _unwrapped(words: list[str]) -> tuple[list[str], list[str]]:
    """The command itself without `sudo`, `env` and the like, and the variables set for it."""
    settings, at = [], 0
    while at < len(words):
        name = basename(words[at])
        if _ASSIGNMENT.match(words[at]):
            settings.append(words[at])
        elif name not in _WRAPPERS:
            break
        elif name == "command" and words[at + 1 : at + 2] in (["-v"], ["-V"]):
            return [], []  # it only looks the program up
        else:
            while at + 1 < len(words) and (
                words[at + 1].startswith("-") or _DURATION.fullmatch(words[at + 1])
            ):
                at += 2 if words[at + 1] in _WRAPPERS[name] else 1
        at += 1
    return words[at:], settings


def _script_of(run: Invocation) -> str | None:
    if run.program == "eval":
        return " ".join(run.arguments)
    if run.program in _SHELLS:
        for option, script in zip(run.arguments, run.arguments[1:], strict=False):
            if re.fullmatch(r"-[a-z]*c[a-z]*", option):
                return script
    return None


def _written_by(program: str, arguments: list[str]) -> list[str]:
    names = [word for word in arguments if word and not word.startswith("-")]
    if program in ("rm", "mv", "tee", "truncate"):
        return names
    if program == "cp":
        return names[-1:]
    if program in ("sed", "perl") and any(re.match(r"-[a-zE]*i|--in-place", a) for a in arguments):
        return names[1:]
    return []


def _redirected_to(node: Node) -> str | None:
    target = node.child_by_field_name("destination")
    writes = any(child.type in (">", ">>", "&>", "&>>", ">|") for child in node.children)
    return _word(target) if target and writes else None


def _words_after_redirects(node: Node) -> list[str]:
    """The grammar gives the `--force` of `git push 2>log --force` to the redirection."""
    outer = node.parent
    while outer and outer.type in ("list", "pipeline") and outer.end_byte == node.end_byte:
        outer = outer.parent
    redirects = outer.children_by_field_name("redirect") if outer else []
    return [_word(w) for r in redirects for w in r.children_by_field_name("destination")[1:]]


def _word(node: Node) -> str:
    """A word as the program receives it. Variables and substitutions stay as they are written."""
    text = (node.text or b"").decode(errors="replace")
    if node.type in ("concatenation", "command_name"):
        return "".join(map(_word, node.children))
    if node.type in ("raw_string", "ansi_c_string"):
        return text.removeprefix("$")[1:-1]
    if node.type == "string":
        return re.sub(r'\\([$`"\\])', r"\1", text[1:-1])
    return re.sub(r"\\(.)", r"\1", text) if node.type == "word" else text


def _path(folder: str, name: str) -> str:
    return normpath(join(folder, expanduser(name) if name.partition("/")[0] == "~" else name))
