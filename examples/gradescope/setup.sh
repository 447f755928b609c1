#!/usr/bin/env bash
# Gradescope runs this once, as root, to build its image. Nothing is fetched when a submission is graded.
set -euo pipefail
cd "$(dirname "$0")"
apt-get update
apt-get install -y python3-venv
# Install Deno's official build from PyPI, and the packages that Python submissions may import.
# Armlock needs a newer Python than Gradescope's base images have, and uv provides one.
python3 -m venv installer
installer/bin/pip install uv
installer/bin/uv venv --seed --python "$(cat armlock/.python-version)" tools
deno_version=$(python3 -c 'import json; print(json.load(open("armlock/package.json"))["optionalDependencies"]["@deno/linux-x64-glibc"])')
tools/bin/pip install "deno==$deno_version" numpy
cd armlock
DENO_DIR="$PWD/../cache" ../tools/bin/deno install --frozen
