# Editors without the Deno extension use this compiler. A test runs it on the types that `armlock new` writes.
npm install --silent --no-audit --no-fund --prefix "$TOOLS_DIRECTORY/typescript" typescript@7.1.2
PATH="$TOOLS_DIRECTORY/typescript/node_modules/.bin:$PATH"

# The ONNX example's packages are installed outside the checkout. Its test copies them, and also checks its types.
export ARMLOCK_TEST_ONNX="$TOOLS_DIRECTORY/onnx"
mkdir -p "$ARMLOCK_TEST_ONNX"
cp examples/onnx/typescript/package.json "$ARMLOCK_TEST_ONNX"
npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$ARMLOCK_TEST_ONNX"
