"""A skill with one flaw, and a scripted model that can find it."""

import hashlib
import re
from itertools import zip_longest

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
        def case(number, lesson):
            word = hashlib.sha1(f"{request.prompt}{number}".encode()).hexdigest()[:8]
            signals = {"good": ["Breaks lead"], "bad": ["Rambles"]}
            return {"scenario": f"Notes for x{word} {lesson}", **signals, "lesson": lesson}

        count, shares = re.search(r"Write (\d+) cases(.*)", request.prompt).groups()
        aims = [
            int(n)
            for size, n in re.findall(r"(\d+) for lesson (\d+)", shares)
            for _ in range(int(size))
        ]
        return {"cases": [case(*pair) for pair in zip_longest(range(int(count)), aims)]}

    def correction(self, request):
        said = re.search(r"<correction>\n(.*)\n</correction>", request.prompt, re.S)[1]
        return {"case": {"scenario": f"Real: {said}", "good": [f"Heeds: {said}"]}}

    def actor(self, request):
        return "BREAKING, then more" if "changes first" in request.system else "More, then breaks"

    def judge(self, request):
        items = re.findall(
            r"<answer>(.*?)</answer>.*?<requirements>(.*?)</req", request.prompt, re.S
        )
        return {
            number: {"reason": "As read.", "score": self.mark(answer, requirement)}
            for answer, listed in items
            for number, requirement in re.findall(r"(\d+)\. (.*)", listed)
        }

    def mark(self, answer, requirement):
        return 100 if "BREAKING" in answer else 40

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
