"""A script for `FakeModel` that answers the prompts about lessons."""

import json


class Reader:
    """`notice` gets a message's text and the prompt, and returns the lessons in that message.

    A lesson is a dict as the prompt describes it. Its `quote` is by default the whole message, and
    it is cited by id if the prompt knows its rule. `notes` does the same for memories, and `merge`
    answers the prompt that compares lessons. `jobs` gives the steps of each workflow in a message.
    """

    def __init__(self, notice=lambda text, prompt: [], merge=lambda prompt: {}):
        self.notice = notice
        self.merge = merge
        self.notes = lambda text: []
        self.jobs = lambda text: []
        self.readings = []
        self.mergings = []

    def __call__(self, request):
        if request.system.startswith("You read what one person"):
            self.readings.append(prompt := json.loads(request.prompt))
            return self._read(prompt)
        if request.system.startswith("You turn lessons"):
            self.mergings.append(prompt := json.loads(request.prompt))
            return self.merge(prompt)
        return {}

    @property
    def texts(self):
        return [text for prompt in self.readings for _, _, text in messages_in(prompt)]

    def _read(self, prompt):
        known = {rule: name for name, rule in (prompt["lessons"] | prompt["rules"]).items()}
        lessons, memories, workflows = [], [], []
        ids = {steps: name for name, steps in prompt["workflows"].items()}
        for number, _, text in messages_in(prompt):
            for found in map(dict, self.notice(text, prompt)):
                said = [[number, found.pop("quote", text), found.pop("strength", None)]]
                links = {"id": known.get(found["rule"]), "against": known.get(found.get("against"))}
                lessons.append({**found, **links, "said": said})
            memories += [{"from": number, **note} for note in self.notes(text)]
            for steps in self.jobs(text):
                named = {"id": ids[steps]} if steps in ids else {"steps": steps}
                workflows.append({**named, "said": [[number, text[:40]]]})
        return {"lessons": lessons, "memories": memories, "workflows": workflows}


def messages_in(prompt):
    return [message for conversation in prompt["conversations"] for message in conversation]


def one_habit(rule, **details):
    """A `merge` that takes all that it is shown for one habit."""
    return lambda prompt: {"habits": [{"ids": list(prompt["lessons"]), "rule": rule, **details}]}
