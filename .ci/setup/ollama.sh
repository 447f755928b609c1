# Installs Ollama and the smallest instruction-tuned model that it can import. The test starts and stops the server.
export ARMLOCK_TEST_OLLAMA="$TOOLS_DIRECTORY/ollama/bin/ollama"
export ARMLOCK_TEST_LLM="$TOOLS_DIRECTORY/models/SmolLM2-135M-Instruct"
[ -x "$ARMLOCK_TEST_OLLAMA" ] || micromamba create -y -q -p "$TOOLS_DIRECTORY/ollama" -c conda-forge 'ollama=0.24.0=cpu*'
if [ ! -f "$ARMLOCK_TEST_LLM/downloaded" ]; then
  hf download HuggingFaceTB/SmolLM2-135M-Instruct --quiet --local-dir "$ARMLOCK_TEST_LLM" \
    --include '*.json' --include model.safetensors --include merges.txt
  touch "$ARMLOCK_TEST_LLM/downloaded"
fi
