"""How many random tokens get through redaction, and how many ordinary messages it changes.

python -m benchmarks.redaction
"""

import json
import random

from lessond.text.redaction import redact
from tests.support.secret_forms import ALPHABETS
from tests.support.shared import DATA

DRAWS = 1000
LENGTHS = (16, 20, 32)
HISTORIES = ("cli-a", "chef", "homepage")


def main() -> None:
    print(f"Missed of {DRAWS:,} tokens with no context, at lengths {LENGTHS}:")
    for name in ("mixed", "base64", "url", "symbols", "letters", "small", "lower"):
        print(f"  {name:8}", [missed(ALPHABETS[name], length) for length in LENGTHS])
    if not DATA.is_dir():
        print(f"Skipping the histories: {DATA} is absent.")
        return
    logs = (DATA / "histories" / name / "log.jsonl" for name in HISTORIES)
    rows = [json.loads(line) for log in logs for line in log.read_bytes().splitlines()]
    for role in ("user", "assistant", "tool"):
        texts = [row["content"] for row in rows if row["role"] == role]
        print(f"{role}: {sum(redact(text) != text for text in texts)} of {len(texts):,} changed")


def missed(alphabet: str, length: int) -> int:
    chance = random.Random(length)
    tokens = ("".join(chance.choices(alphabet, k=length)) for _ in range(DRAWS))
    return sum(token in redact(f"Try {token} now.") for token in tokens)


if __name__ == "__main__":
    main()
