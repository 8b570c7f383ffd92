"""Gemini's protocol on loopback: fake_gemini.py PORT REQUESTS.jsonl

A prompt line `CALL <tool> <json>` makes it call that tool.
"""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def next_part(body):
    calls, done = [], 0
    for item in body.get("contents", []):
        for part in item["parts"] if item.get("role") == "user" else []:
            text = part.get("text", "")
            found = [
                {"name": m[1], "args": json.JSONDecoder().raw_decode(text[m.end() :])[0]}
                for m in re.finditer(r"CALL (\S+) (?=\{)", text)
            ]
            if found:
                calls, done = found, 0
            done += "functionResponse" in part
    return (
        {"functionCall": calls[done]}
        if body.get("tools") and done < len(calls)
        else {"text": "Done."}
    )


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        with Path(sys.argv[2]).open("a") as out:
            out.write(json.dumps({"method": "POST", "path": self.path, "body": body}) + "\n")
        text = json.dumps(
            {"totalTokens": 100}
            if "countTokens" in self.path
            else {
                "candidates": [
                    {
                        "content": {"role": "model", "parts": [next_part(body)]},
                        "finishReason": "STOP",
                    }
                ],
                "usageMetadata": {
                    "promptTokenCount": 50000,
                    "candidatesTokenCount": 5,
                    "totalTokenCount": 50005,
                },
            }
        )
        stream = "stream" in self.path
        data = (f"data: {text}\n\n" if stream else text).encode()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if stream else "application/json")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
