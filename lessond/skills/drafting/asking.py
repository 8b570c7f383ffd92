"""Asking the model one of this folder's questions."""

from importlib.resources import files

from lessond.app import App
from lessond.config.llm import Role
from lessond.lessons.prompting import Shape, compact, parse_reply


def ask(app: App, role: Role, question: str, prompt: object, shape: type[Shape]) -> Shape:
    assert app.model
    system = (files(__package__) / "prompts" / f"{question}.txt").read_text(encoding="utf-8")
    lacking = "it has none of the keys that were asked for"
    return app.model.ask_parsed(
        role, system, compact(prompt), lambda answer: parse_reply(answer, shape, lacking)
    )
