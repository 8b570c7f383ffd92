#!/usr/bin/env bash
# install.sh FOLDER: the agents that the sandbox lacks, from their makers' packages, in FOLDER/bin.
# Needs micromamba, for the versions of Node that they ask for.
set -euo pipefail
mkdir -p "$1/bin"
cd "$1"

from_npm() { # COMMAND NODE PACKAGE
    [ -e "bin/$1" ] && return
    [ -d "node$2" ] || micromamba create -q -y -p "$PWD/node$2" -c conda-forge "nodejs=$2"
    PATH=$PWD/node$2/bin:$PATH npm install --silent --prefix "$1" "$3"
    printf '#!/bin/sh\nPATH="%s:$PATH" exec "%s" "$@"\n' \
        "$PWD/node$2/bin" "$PWD/$1/node_modules/.bin/$1" >"bin/$1"
    chmod +x "bin/$1"
}

from_npm gemini 22 @google/gemini-cli@0.72.0
from_npm copilot 22 @github/copilot@1.0.102
from_npm pi 22 @earendil-works/pi-coding-agent@1.11.0
from_npm openclaw 24 openclaw@2026.9.6
if [ ! -e bin/hermes ]; then
    python3 -m venv hermes
    hermes/bin/pip install --quiet 'hermes-agent[mcp]==0.19.0'
    ln -s "$PWD/hermes/bin/hermes" bin/
fi
