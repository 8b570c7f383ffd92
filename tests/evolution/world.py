"""A skill with one flaw, and a scripted model that can find it."""

import hashlib
import re

from lessond.evolution import evolving, subjects
from tests.support.fake_reader import Reader

BODY = """# Release notes

1. Group the changes under Added, Changed and Fixed.
2. Put breaking changes last.
3. Write one line for each change, and start it with a verb.
4. Leave out refactoring that no user can see.
"""
FIX = {"reason": "Readers missed breaks.", "find": "changes last", "replace": "changes first"}
EXTRA = {"reason": "Notes had no date.", "find": "", "replace": "5. Give the release date."}
SMALL = {"rounds": 1, "search_cases": 4, "held_out_cases": 20, "repeats": 1}


def role_of(request):
    for role, opening in {
        "actor": "You are an AI agent",
        "judge": "You mark",
        "cases": "You write test cases",
        "correction": "A user corrected",
        "reflect": "You improve",
    }.items():
        if request.system.startswith(opening):
            return role
    return "other"


class Script:
    """Replace a role's method to make it misbehave."""

    def __init__(self):
        self.edits = [FIX, EXTRA]

    def __call__(self, request):
        return getattr(self, role_of(request))(request)

    def cases(self, request):
        def case(family, member):
            word = hashlib.sha1(f"{request.prompt}{family}{member}".encode()).hexdigest()[:8]
            return {"scenario": f"Notes for x{word}", "good": ["Breaks lead"], "bad": ["Rambles"]}

        families = int(re.search(r"Write (\d+) families", request.prompt)[1])
        return {"families": [{"cases": [case(n, 1), case(n, 2)]} for n in range(families)]}

    def correction(self, request):
        said = re.search(r"<correction>\n(.*)\n</correction>", request.prompt, re.S)[1]
        return {"case": {"scenario": f"Real: {said}", "good": [f"Heeds: {said}"]}}

    def actor(self, request):
        return "BREAKING, then more" if "changes first" in request.system else "More, then breaks"

    def judge(self, request):
        mark = {"reason": "As read.", "score": 100 if "BREAKING" in request.prompt else 40}
        return {"1": mark, "2": mark}

    def reflect(self, request):
        return {"edits": self.edits}

    def other(self, request):
        def notice(text, prompt):
            return [{"rule": text[4:], "strength": "lasting"}] if text.startswith("No, ") else []

        return Reader(notice)(request)


def evolve(home, skill):
    subjects.keep_corrections(home.app)
    return evolving.evolve(home.app, subjects.load_subject(home.app, skill))


def asked(model, role):
    return [request for request in model.requests if role_of(request) == role]
