# Prints the real path of a Python interpreter of version $1, such as 3.14. If neither PATH nor pyenv has one, it is
# installed from conda-forge.
find_python() {
  local prefix="$TOOLS_DIRECTORY/python-$1"
  PYENV_VERSION="$1" "python$1" -c 'import os, sys; print(os.path.realpath(sys.executable))' 2>/dev/null && return
  [ -x "$prefix/bin/python$1" ] || micromamba create -y -q -p "$prefix" -c conda-forge "python=$1" >&2 || return
  echo "$prefix/bin/python$1"
}

PYTHON=$(find_python "$(cat .python-version)")
# Python plugins and the benchmark's peers use the MuJoCo release that the core uses.
MUJOCO_VERSION=$(node -p 'require("./deno.json").imports["mujoco-js"].split("@").at(-1)')

# This virtual environment has the tools, and the packages that Python plugins and the benchmark's peers import. A cached
# one is rebuilt if its interpreter is missing or has another version.
if [ "$("$TOOLS_DIRECTORY/python/bin/python3" --version 2>/dev/null)" != "$("$PYTHON" --version)" ]; then
  "$PYTHON" -m venv --clear "$TOOLS_DIRECTORY/python"
fi
PATH="$TOOLS_DIRECTORY/python/bin:$PATH"
pip install --quiet --upgrade ruff mypy uv huggingface_hub numpy scipy "mujoco==$MUJOCO_VERSION" gymnasium

# The guest is tested on every Python version that it supports.
ARMLOCK_TEST_PYTHONS=
for version in 3.12 3.13 3.14 3.15; do
  ARMLOCK_TEST_PYTHONS+="${ARMLOCK_TEST_PYTHONS:+:}$(find_python "$version")"
done
export ARMLOCK_TEST_PYTHONS

# Tests import large libraries from this virtual environment. It is recreated in each run, because it must have no .pyc
# files: uv compiles none, so imports are at their slowest.
export ARMLOCK_TEST_LIBRARIES="$TOOLS_DIRECTORY/libraries"
uv venv --quiet --clear --python "$PYTHON" "$ARMLOCK_TEST_LIBRARIES"
uv pip install --quiet --python "$ARMLOCK_TEST_LIBRARIES" \
  torch stable-baselines3 onnx onnxruntime websockets matplotlib control sympy "mujoco==$MUJOCO_VERSION"
