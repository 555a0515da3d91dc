# shellcheck shell=bash
# Sourced after tools.sh by the scripts that need a real model.

SMALL_MODEL=smollm2-tools
SMALL_MODEL_SOURCE=https://huggingface.co/HuggingFaceTB/SmolLM2-1.7B-Instruct
SMALL_MODEL_FOLDER=$TOOLS/small-model
SMALL_MODEL_GB=11

# find_model SCRATCH_FOLDER: leaves workdsh with a model. It takes the user's own, else a running Ollama's, else the
# small one. For the last two it sets WORKDSH_CONFIG. Call stop_model on exit.
find_model() {
  local config=${WORKDSH_CONFIG:-$HOME/.workdsh/config.json} server name
  if [ -n "${DEEPSEEK_API_KEY:-}" ] || grep -qs '"model"' "$config"; then
    say "Using the model that you have set up"
    return
  fi
  server=$(ollama_address)
  if ! name=$(model_with_tools "$server"); then
    start_small_model "$1"
    server=http://$OLLAMA_HOST name=$SMALL_MODEL
  fi
  say "Using $name on Ollama at $server"
  export WORKDSH_CONFIG=$1/config.json
  printf '{"model": {"provider": "ollama", "baseUrl": "%s/v1", "name": "%s", "extra": {"temperature": 0}}}\n' \
    "$server" "$name" >"$WORKDSH_CONFIG"
}

stop_model() {
  [ -z "${OLLAMA_PID:-}" ] || { kill "$OLLAMA_PID" && wait "$OLLAMA_PID"; } || true
}

ask_ollama() { curl --silent --fail --noproxy '*' --max-time 10 "$@"; }

ollama_address() {
  local host=${OLLAMA_HOST:-127.0.0.1}
  case $host in
    *://*) echo "${host%/}" ;;
    *:*) echo "http://$host" ;;
    *) echo "http://$host:11434" ;;
  esac
}

model_with_tools() {
  local name
  for name in $(ask_ollama "$1/api/tags" | grep -o '"model":"[^"]*"' | cut -d'"' -f4); do
    if ask_ollama "$1/api/show" --data "{\"model\": \"$name\"}" | grep '"capabilities":\[[^]]*"tools"' >/dev/null; then
      echo "$name"
      return
    fi
  done
  return 1
}

# A server of our own, on a port of its own, so that the user's Ollama and its models stay as they are.
start_small_model() {
  [ -e "$SMALL_MODEL_FOLDER/ready" ] || confirm_download
  install_ollama
  export OLLAMA_HOST=127.0.0.1:$((20000 + RANDOM % 10000)) OLLAMA_MODELS=$SMALL_MODEL_FOLDER/models OLLAMA_NO_CLOUD=1
  serve_ollama "$1/ollama.log"
  [ -e "$SMALL_MODEL_FOLDER/ready" ] || import_small_model
}

confirm_download() {
  local free answer
  say "No model found: no settings, no DEEPSEEK_API_KEY and no running Ollama with a model that can call tools"
  cat >&2 <<END
This downloads Ollama (about 80 MB, unless you have it) and a small model (3.4 GB, Apache-2.0) from
$SMALL_MODEL_SOURCE
into $TOOLS. The import takes about five minutes and $SMALL_MODEL_GB GB of disk, of which 1.1 GB stay.
END
  if [ -t 0 ]; then
    read -r -p 'Go on? [y/N] ' answer
    [[ $answer == [yY]* ]] || fail "Nothing was downloaded. Set DEEPSEEK_API_KEY, or see docs/models.md."
  fi
  mkdir -p "$SMALL_MODEL_FOLDER"
  free=$(df -Pk "$SMALL_MODEL_FOLDER" | awk 'NR == 2 { print int($4 / 1048576) }')
  [ "$free" -ge "$SMALL_MODEL_GB" ] ||
    fail "$TOOLS has $free GB free and $SMALL_MODEL_GB are needed. Free some, or set WORKDSH_TOOLS to another folder."
}

install_ollama() {
  if have ollama; then
    return
  elif conda_program >/dev/null; then
    from_conda ollama 'ollama=0.24.*=cpu*'
  elif have brew; then
    brew install ollama
  else
    fail "Install Ollama (https://ollama.com), or micromamba, conda or Homebrew to install it with. Then run this again."
  fi
}

serve_ollama() {
  ollama serve >"$1" 2>&1 &
  OLLAMA_PID=$!
  for _ in $(seq 300); do
    ask_ollama "http://$OLLAMA_HOST/api/version" >/dev/null && return
    sleep 0.2
  done
  fail "Ollama did not start: $(tail -n 5 "$1")"
}

import_small_model() {
  local weights=$SMALL_MODEL_FOLDER/${SMALL_MODEL_SOURCE##*/} file
  say "Downloading the model"
  mkdir -p "$weights"
  for file in {,generation_,tokenizer_}config.json tokenizer.json special_tokens_map.json model.safetensors; do
    [ ! -e "$weights/$file" ] || continue
    curl --fail --location --progress-bar --retry 3 --output "$weights/part" "$SMALL_MODEL_SOURCE/resolve/main/$file"
    mv "$weights/part" "$weights/$file"
  done
  say "Importing it, which takes a few minutes"
  cp "$ROOT/scripts/Modelfile" "$SMALL_MODEL_FOLDER"
  ollama create "$SMALL_MODEL" --quantize q4_K_M --file "$SMALL_MODEL_FOLDER/Modelfile" 2>"$weights/log" ||
    fail "The import failed: $(tail -n 1 "$weights/log")"
  rm -r "$weights"
  # Ollama keeps two more copies of the weights, which no manifest names.
  for file in "$OLLAMA_MODELS"/blobs/sha256-*; do
    grep -rq "${file##*-}" "$OLLAMA_MODELS/manifests" || rm "$file"
  done
  touch "$SMALL_MODEL_FOLDER/ready"
}
