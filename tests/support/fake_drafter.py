"""A script for `FakeModel` that also answers the prompts about workflows and their skills."""

import json
from collections import defaultdict

from tests.support.fake_reader import Reader

ASKED = (
    "Ship a release: bump the version, add the merged changes to CHANGELOG.md, then tag it.",
    "Ship this. First the version, then CHANGELOG.md, then a signed tag.",
    "Ship 2.0 now: version, changelog, tag, and ask me before you push.",
)
DRAFT = {
    "name": "cut-release",
    "description": "Bumps the version, updates the changelog and signs a tag. Use when the user "
    "asks to ship, cut or tag a release. Not for deploying.",
    "title": "Cut a release",
    "steps": [
        {"text": "Raise the version with `make bump PART=<part>`.", "from": ["S1"]},
        {"text": "Add the merged changes to `CHANGELOG.md`.", "from": ["S1"]},
        {"text": "Sign the tag with `git tag --sign <version>`.", "from": ["S2"]},
        {"text": "Ask before pushing the tag.", "from": ["S3"]},
    ],
    "result": "Report the new version and its changelog entry.",
}
_OPENINGS = {
    "You group the workflows": "group",
    "You write a skill": "draft",
    "An AI agent chooses a skill": "describe",
    "You are an AI coding agent with": "choose",
}


class Drafter(Reader):
    """Each question is answered by the attribute of its name. `prompts` keeps what was asked."""

    def __init__(self):
        super().__init__()
        self.jobs = lambda text: ["Bump the version, write the changelog, tag."] * ("Ship" in text)
        self.group = self.describe = lambda prompt: {}
        self.draft = lambda prompt: DRAFT
        self.loads = lambda description, request: False
        self.prompts = defaultdict(list)

    def __call__(self, request):
        for opening, question in _OPENINGS.items():
            if request.system.startswith(opening):
                self.prompts[question].append(prompt := json.loads(request.prompt))
                return getattr(self, question)(prompt)
        return super().__call__(request)

    def choose(self, prompt):
        skills = prompt["skills"].items()
        return {
            "loads": {
                number: next((name for name, about in skills if self.loads(about, text)), None)
                for number, text in prompt["requests"].items()
            }
        }


def with_step(text, source="S1"):
    return DRAFT | {"steps": [*DRAFT["steps"], {"text": text, "from": [source]}]}
