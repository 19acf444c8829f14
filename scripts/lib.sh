#!/usr/bin/env bash
# What the checks with outside programs share. Source it from the repository's root.
#   $tools    the pinned programs, kept between runs
#   $scratch  a folder that is removed on exit, once every process from `background` has ended
set -euo pipefail

tools=${CARGO_TARGET_DIR:-target}/clients
mkdir -p "$tools"
tools=$(cd "$tools" && pwd)
scratch=$(mktemp -d -t bridge-check.XXXXXX)
PATH=$tools/npm/node_modules/.bin:$tools/python/bin:$tools/node/bin:$tools/linters/bin:$PATH:$tools/powershell/bin
children=()
offline=()
launcher=()

end_children() {
    if ((${#children[@]})); then
        kill "${children[@]}" 2>/dev/null || true
        wait "${children[@]}" || true
    fi
    children=()
}

clean_up() {
    end_children
    rm -rf "$scratch"
}
trap clean_up EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# need PROGRAM...: a check that lacks its program fails.
need() {
    local name
    for name; do command -v "$name" >/dev/null || fail "$name is missing: install it"; done
}

# passes WHAT COMMAND...: the command's output is shown only if it fails. It stays in $scratch/output.
passes() {
    "${@:2}" >"$scratch/output" 2>&1 || fail "$1 failed: $(<"$scratch/output")"
}

# Installs what tests/clients/package-lock.json pins. The conformance suite needs Node 22.
install_node_tools() {
    if ! node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' 2>/dev/null; then
        from_conda node nodejs=22.22.3
        hash -r
    fi
    mkdir -p "$tools/npm"
    # Node looks for packages beside a program, so ours run from there.
    cp tests/clients/{*.js,package.json,package-lock.json} "$tools/npm"
    cmp -s "$tools"/npm/{package-lock.json,node_modules/.installed} && return
    (cd "$tools/npm" && npm ci --no-audit --no-fund && cp package-lock.json node_modules/.installed)
}

# install_venv NAME PINS: install what that file pins in $tools/NAME.
install_venv() {
    cmp -s "$2" "$tools/$1/.installed" && return
    rm -rf "${tools:?}/$1"
    hash -r
    need python3
    python3 -m venv "$tools/$1"
    "$tools/$1/bin/pip" install --quiet --no-compile --no-deps --requirement "$2"
    cp "$2" "$tools/$1/.installed"
}

install_python_tools() { install_venv python tests/clients/requirements.txt; }

# from_conda NAME PACKAGE=VERSION...: install those in $tools/NAME, unless they are there.
from_conda() {
    [[ ! -d $tools/$1/bin ]] || return 0
    command -v micromamba >/dev/null || fail "install micromamba, which fetches ${*:2}"
    micromamba create --quiet --yes --prefix "$tools/$1" --override-channels --channel conda-forge "${@:2}" >&2
}

install_gitea() { from_conda gitea gitea=1.25.5; }
install_caddy() { from_conda caddy caddy=2.11.2; }
install_linters() { from_conda linters actionlint=1.7.12 cargo-deny=0.19.0; }
install_powershell() { command -v pwsh >/dev/null || from_conda powershell powershell=7.6.6; }

# isolated USER [NAME=VALUE]... COMMAND...: run in USER's scratch home, with none of our environment.
# It gets $patience seconds, or else two minutes.
isolated() {
    local home=$scratch/$1
    shift
    mkdir -p "$home/.codex"
    (cd "$home" && exec timeout --kill-after 5 "${patience:-120}" env -i "PATH=$PATH" "HOME=$home" "CODEX_HOME=$home/.codex" LANG=C.UTF-8 \
        NO_COLOR=1 DO_NOT_TRACK=1 DISABLE_AUTOUPDATER=1 CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 \
        "${offline[@]}" "$@" </dev/null)
}

# background NAME COMMAND...: start a server, and set $url to the address that ends its first line.
background() {
    local out=$scratch/$1.out log=$scratch/$1.log
    : >"$out"
    env -i "PATH=$PATH" "HOME=$scratch" "${@:2}" >"$out" 2>"$log" &
    children+=($!)
    for _ in {1..300}; do
        url=$(sed -n '1s/.*\(http:[^ ]*\)$/\1/p' "$out")
        [[ -z $url ]] || return 0
        kill -0 $! 2>/dev/null || break
        sleep 0.1
    done
    fail "$1 did not start: $(<"$log")"
}

# Sets $program to a fresh build, unless it is set. `cargo test` makes the same one, so nothing is compiled twice.
build() {
    need cargo jq
    program=${program:-$(cargo test --quiet --locked --no-run --test it --message-format json-render-diagnostics |
        jq -r 'select(.target.name == "agent-bridge") | .executable')}
}

free_port() { node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { console.log(String(s.address().port)); s.close(); })'; }

# start_room [FLAG]...: serve a new room on a free port, with $program. Sets $url, and $room to its home.
start_room() {
    build
    room=$(mktemp -d "$scratch/Zoë's room.XXXXXX")
    serve_room "$@"
}

# serve_room [FLAG]...: serve $room. Sets $url, and $server to its process.
serve_room() {
    background "${room##*/}" LANG=C.UTF-8 "BRIDGE_HOME=$room" BRIDGE_PORT=0 "$program" serve "$@"
    # shellcheck disable=SC2034
    server=$!
    room_url=$url
    # The room is no proxy, so whatever a client would send to its vendor stops there.
    offline=("HTTPS_PROXY=${url%/mcp}" "NO_PROXY=127.0.0.1,localhost")
}

# bridge ARGUMENT...: an owner's command in that room.
bridge() { isolated owner "BRIDGE_HOME=$room" "$program" "$@"; }

# token NAME: that identity's token.
token() { bridge connect "$1" --client other | jq -r .token; }

# call NAME TOOL ARGUMENTS: print the reply to that identity's call.
call() { call_with "$(token "$1")" "${@:2}"; }

# call_with TOKEN TOOL ARGUMENTS
call_with() {
    need curl
    jq -n --arg name "$2" --argjson arguments "$3" \
        '{jsonrpc: "2.0", id: 1, method: "tools/call", params: {name: $name, arguments: $arguments}}' |
        curl -fsS --noproxy '*' --max-time 60 "$room_url" --data-binary @- \
            -H "Authorization: Bearer $1" -H 'Content-Type: application/json' |
        jq -r 'if .error or .result.isError then error(tojson) else .result.content[0].text end'
}

# handoff WHERE: Dot proposes, a bot gets halfway, Codex finishes and the owner accepts. Sets $task.
handoff() {
    task=$(call dot submit_task '{"assigned_to": "engineering", "title": "Naïve 日本語", "instructions": "Fix it."}' | jq -r .id)
    passes "The approval" bridge approve "$task"
    passes "The claim" call engineering claim_task '{}'
    passes "The checkpoint" call engineering save_role_checkpoint '{"summary": "Halfway.", "next_action": "Finish."}'
    passes "The release" call engineering update_task "{\"task_id\": \"$task\", \"action\": \"release\"}"
    [[ $(call codex claim_task '{}' | jq -r .checkpoint.next_action) == Finish. ]] || fail "Codex got no checkpoint"
    passes "The result" call codex report_result "{\"task_id\": \"$task\", \"result\": \"Fixed.\"}"
    shows "a handoff completes $1" '.status == "completed" and .title == "Naïve 日本語"' approve "$task"
}

# start_worker NAME [VARIABLE=VALUE]... -- FLAG...: add a worker to that room, and run it with the home $scratch/NAME.
# Its root is a new repository, $scratch/NAME/root. The command in $launcher, if any, starts it.
start_worker() {
    local name=$1 home=$scratch/$1 variables=()
    while shift && [[ $1 != -- ]]; do variables+=("$1"); done
    git init -q "$home/root"
    bridge agent add "$name" --provider test --worker >/dev/null
    background "$name" "HOME=$home" LANG=C.UTF-8 "${offline[@]}" "${variables[@]}" "BRIDGE_HOME=$room" \
        "BRIDGE_URL=$room_url" "${launcher[@]}" "$program" worker "$name" --root "$home/root" "${@:2}"
}

# shows WHAT FILTER COMMAND...: the jq FILTER holds for the JSON of an owner's command, which stays in $reply.
shows() {
    # A consultation that fails is still printed.
    reply=$(bridge "${@:3}" 2>"$scratch/output") || true
    [[ $(jq "all(.; $2)" <<<"$reply") == true ]] || fail "it is not so that $1: $reply $(<"$scratch/output")"
    echo "ok: $1"
}

# configure_codex NAME URL: point that worker's Codex at a mock model.
# Its root is trusted, so Codex would write there if the worker did not forbid it.
configure_codex() {
    mkdir -p "$scratch/$1/.codex"
    cat >"$scratch/$1/.codex/config.toml" <<SETTINGS
model = "mock-model"
model_provider = "mock"
check_for_update_on_startup = false
web_search = "disabled"
cli_auth_credentials_store = "file"
analytics.enabled = false
feedback.enabled = false
otel = { exporter = "none", metrics_exporter = "none", trace_exporter = "none" }
features = { apps = false, plugins = false, remote_plugin = false, daemon_auto_start = false, daemon_updates = false, api_key_model_discovery = false, unbounded_connection_retries = false }
model_providers.mock = { name = "mock", base_url = "$2", wire_api = "responses", request_max_retries = 0, stream_max_retries = 0 }
projects."$scratch/$1/root".trust_level = "trusted"
SETTINGS
}

# configure_gemini NAME: have that worker's Gemini take a key, and send nothing else.
configure_gemini() {
    mkdir -p "$scratch/$1/.gemini"
    cat >"$scratch/$1/.gemini/settings.json" <<'SETTINGS'
{
  "security": { "auth": { "selectedType": "gemini-api-key" } },
  "privacy": { "usageStatisticsEnabled": false },
  "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false }
}
SETTINGS
}

# start_agent AGENT NAME URL [VARIABLE=VALUE]... -- [FLAG]...: start_worker on a real agent, with the mock model at URL.
start_agent() {
    local agent=$1 name=$2 model=${3%/v1} home=$scratch/$2
    shift 3
    mkdir -p "$home/.$agent"
    case $agent in
    codex) configure_codex "$name" "$model/v1" && start_worker "$name" "$@" --backend codex ;;
    codex-acp) configure_codex "$name" "$model/v1" && start_worker "$name" "$@" --backend acp -- codex-acp ;;
    claude)
        start_worker "$name" "ANTHROPIC_BASE_URL=$model" ANTHROPIC_API_KEY=none CLAUDE_CODE_MAX_RETRIES=0 \
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 DISABLE_AUTOUPDATER=1 "$@" --backend acp -- claude-agent-acp
        ;;
    gemini)
        configure_gemini "$name"
        start_worker "$name" "GOOGLE_GEMINI_BASE_URL=$model" GEMINI_API_KEY=none GEMINI_CLI_TRUST_WORKSPACE=true \
            "$@" --backend acp --model mock-model -- gemini --acp
        ;;
    hermes)
        cat >"$home/.hermes/config.yaml" <<SETTINGS
model: { default: mock-model, provider: custom, base_url: "$model/v1", api_key: none, context_length: 128000 }
agent: { max_turns: 6, api_max_retries: 1 }
security: { tirith_enabled: false, allow_lazy_installs: false }
SETTINGS
        start_worker "$name" "$@" --backend hermes --program "$tools/hermes/bin/hermes"
        ;;
    esac
}

# wait_for_job ID: return once the task is neither queued nor claimed, or after about three minutes.
wait_for_job() {
    for _ in {1..360}; do
        bridge show "$1" | jq -e '.status | IN("queued", "claimed", "in_review")' >/dev/null || break
        sleep 0.5
    done
}

# check_rules WORKER WORD...: its model gets each of these files of the repository once, and no other.
check_rules() {
    local root=$scratch/$1/root name
    for name in AGENTS CLAUDE GEMINI; do echo "Keep to rule-$name." >"$root/$name.md"; done
    git -C "$root" add . && git -C "$root" -c user.name=T -c user.email=t@example.invalid commit -qm Rules
    job=$(bridge create --to "$1" --title Rules --instructions mock:rules | jq -r .id)
    wait_for_job "$job"
    shows "$1 gets the repository's rules once" ".result == \"${*:2}\"" show "$job"
    job=$(bridge create --to "$1" --title Again --instructions mock:rules --continues "$job" | jq -r .id)
    wait_for_job "$job"
    shows "$1 does not get them again in the same thread" ".result == \"${*:2}\"" show "$job"
}

# check_note WORKER WHEN: a note that is sent during a command reaches its model in the same run.
check_note() {
    job=$(bridge create --to "$1" --title Wait --instructions mock:wait | jq -r .id)
    for _ in {1..600}; do
        bridge log "$job" 2>/dev/null | grep 'sleep 6' >/dev/null && break
        sleep 0.2
    done
    shows "$1 shows its command live, and takes a note $2" ".note_delivery == \"$2\"" edit "$job" --note mock:noted
    wait_for_job "$job"
    shows "$1 has followed the note" '(.result | endswith("Noted.")) and (.outdated | not)' show "$job"
    bridge log "$job" >"$scratch/log"
    # Claude leaves a command running in order to take a note.
    grep -qE '^Begun|moved to the background' "$scratch/log" || fail "$1's log lacks what its command printed: $(<"$scratch/log")"
    [[ $2 != at_once ]] || grep -q 'has been given' "$scratch/log" || fail "$1 was not steered: $(<"$scratch/log")"
}
