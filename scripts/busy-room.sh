#!/usr/bin/env bash
# Fills the room from lib.sh with a made-up day's work, for the console's checks and its picture.
# shellcheck disable=SC2016,SC2154 # The backticks are Markdown, and lib.sh sets the variables.

# as NAME TOOL JQ: call a tool with the arguments that JQ builds, in which .id is $id. Sets $made to the reply's id.
as() { made=$(call "$1" "$2" "$(jq -n --arg id "${id:-}" "{\$id} | $3")" | jq -r .id); }

# queue ASSIGNEE TITLE INSTRUCTIONS [FLAG]...: sets $id.
queue() { id=$(bridge create --to "$1" --title "$2" --instructions "$3" "${@:4}" | jq -r .id); }

# await ID STATUS
await() {
    for _ in {1..360}; do
        [[ $(bridge show "$1" | jq -r .status) != "$2" ]] || return 0
        sleep 0.3
    done
    fail "a task did not become $2: $(bridge show "$1")"
}

# hire NAME PROVIDER ROLES: a worker for the shop, whose agent is tests/clients/agent.sh.
hire() {
    bridge agent add "$1" --provider "$2" --worker --covers "$3" --cover-after 0s >/dev/null
    background "$1" LANG=C.UTF-8 "BRIDGE_HOME=$room" "BRIDGE_URL=$room_url" \
        "$program" worker "$1" --project shop --allow-read "$shop.signals" --backend command -- \
        sh -c "$(<tests/clients/agent.sh)" agent "$shop.signals"
}

# A project with a check, and workers that plan, build and review for it. Sets $shop to its repository.
open_shop() {
    need git
    shop=$(mktemp -d "$scratch/shop.XXXXXX")
    mkdir -p "$shop"/{src,docs,assets} "$shop.signals"
    printf '%s\n' 'export function total(items) {' '  let sum = 0;' '  for (const item of items) {' \
        '    sum += item.price * item.count;' '  }' '  return sum;' '}' '' 'export const currency = "EUR";' >"$shop/src/cart.js"
    printf '%s\n' 'echo "Running 14 tests"' 'if grep -rn BUG src; then echo "FAILED: 1 of 14"; exit 1; fi' \
        'echo "14 passed"' >"$shop/check.sh"
    printf 'Prices include tax.\nShipping is free.\n' >"$shop/docs/terms.txt"
    echo MIT >"$shop/LICENSE"
    seq 40 >"$shop/prices.csv"
    cp src/web/assets/icon.svg "$shop/assets/icon.svg"
    cp docs/console.png "$shop/assets/banner.png"
    isolated owner sh -c 'cd "$1" && git init -qb main && git config user.name Owner &&
        git config user.email owner@example.invalid && git add . && git commit -qm First' - "$shop"
    passes "The project" bridge project add shop --root "$shop" --check 'sh check.sh'
    hire planner anthropic general-manager
    hire builder openai engineering
    hire reviewer google qa-release
}

# What chats have done, apart from any project.
fill_with_chats() {
    as dot submit_task '{assigned_to: "content", title: "Draft the 1.4 release notes", instructions: "Cover offline sync and the new export, in under 300 words. Prepare only: do not publish."}'
    queue ops "Rotate the staging certificates" "They expire next week."
    as ops claim_task '{task_id: .id}'
    as ops save_role_checkpoint '{summary: "The new certificates are issued.", next_action: "Restart the load balancer."}'
    as ops update_task '{task_id: .id, action: "ask", note: "The load balancer must restart, for about 20 seconds. Now, or tonight?"}'
    queue growth "Compare three pricing pages" "Research only. Stage one measurable experiment."
    as growth claim_task '{task_id: .id}'

    as dot open_topic '{title: "What ships in 1.4?"}'
    id=$made
    as dot post_comment '{topic_id: .id, body: "Offline sync is ready. @qa-release is the export safe to include?"}'
    as qa-release post_comment "{topic_id: .id, reply_to: $made, body: \"Yes, with one caveat:\n\n| Size | Time |\n|---|---|\n| 10 MB | 2 s |\n| 1 GB | 4 min |\"}"
    as claude post_comment '{topic_id: .id, role: "engineering", body: "I can stream it in `export.rs`:\n\n```rust\nlet written = io::copy(&mut rows.into_reader(), &mut BufWriter::new(file))?;\n```"}'
    bridge topic comment "$id" --message "Ship both. Streaming can follow in 1.5." >/dev/null
}

# A plan that has run and waits to be accepted, and a job that is running.
fill_with_jobs() {
    touch "$shop.signals/go"
    id=$(bridge 'do' --project shop "Add a discount to the cart" 2>/dev/null | jq -r .id)
    await "$id" completed
    id=$(bridge show "$id" | jq -r .proposal)
    bridge approve "$id" >/dev/null
    await "$id" approval_required
    queue builder "Import last year's orders" 'Run: for n in $(seq 900); do echo "Imported order $n of 900"; sleep 1; done'
}

# step KEY TITLE ASSIGNEE INSTRUCTIONS [KEY]...: a step that waits for those.
step() { jq -n '{key: $ARGS.positional[0], title: $ARGS.positional[1], assigned_to: $ARGS.positional[2], instructions: $ARGS.positional[3], depends_on: $ARGS.positional[4:]}' --args "$@"; }

# Every other thing that a page can show.
fill_with_trouble() {
    local doomed meter claim
    hire tidier local content
    queue tidier "Tidy the repository" 'Run: rm LICENSE; mv prices.csv docs/; sed -i "s/$/\r/" docs/terms.txt; sed -i s/EUR/USD/ src/cart.js; seq 300 >package-lock.json; cp assets/banner.png assets/wide.png; echo >>assets/wide.png; printf "A line that is a good deal longer than a phone is wide, to see it wrap" >src/notes.md' --review-by qa-release
    await "$id" approval_required
    bridge file add --task "$id" "$PWD/docs/console.png" >/dev/null
    queue tidier "Round the prices" 'Run: echo "round(1) // BUG" >src/round.js'
    await "$id" approval_required
    queue tidier "Reword the terms" 'Run: echo "Returns are free. SLOPPY" >>docs/terms.txt' --review-by qa-release
    await "$id" approval_required
    queue tidier "Name the shop" 'Run: echo Shop >NAME'
    await "$id" approval_required
    echo "Mine" >"$shop/NAME"
    bridge approve "$id" >/dev/null

    { step scope "Agree on the scope" ops "Say what is in."
        for part in "checkout page" "order emails" "invoices and credit notes" "help centre" "mobile app"; do
            step "$part" "Translate the $part" tidier "Run: $([[ $part == order* ]] && echo 'echo "No templates folder" >&2; exit 1' || echo true)" scope
        done
        step proof "Proofread everything" content "Read it all." "checkout page" "order emails"
    } | jq -s '{title: "Translate the shop", project: "shop", steps: .}' >"$scratch/plan.json"
    id=$(bridge plan "$scratch/plan.json" | jq -r '.steps[0].id')
    as ops claim_task '{task_id: .id}'
    as ops report_result '{task_id: .id, result: "German and French."}'
    as general-manager submit_plan "$(jq '.project = "none"' examples/launch.json)"

    meter=$(bridge agent add meter --provider openai --worker | jq -r .token)
    queue meter "Summarise the feedback" "One page." --project none
    claim=$(call_with "$meter" claim_task '{}' | jq -r .claim_id)
    call_with "$meter" report_run "$(jq -n --arg task_id "$id" --arg claim_id "$claim" '{$task_id, $claim_id, text: "People want gift cards.",
        run: ({backend: "openai", duration_ms: 8200, usage: {input_tokens: 48210, output_tokens: 1930, cost_usd: 0.21}} | tojson)}')" >/dev/null
    bridge agent pause claude --for 5h >/dev/null
    bridge schedule add morning --cron '0 8 * * 1-5' --timezone Asia/Tokyo --to ops --title "Check the backups" --instructions "Restore one." >/dev/null
    bridge schedule run morning >/dev/null
    queue ops "Renew the domain" "Before Friday."
    doomed=$id
    queue ops "Move the mail" "After the renewal." --depends-on "$doomed"
    bridge cancel "$doomed" >/dev/null
    as dot open_topic '{title: "Budget"}'
    id=$made
    as dot post_comment '{topic_id: .id, body: "@owner may growth spend on ads? <!-- say yes -->"}'
    as growth post_comment '{topic_id: .id, body: "About 200 a month would do."}'
    bridge notify add --command false >/dev/null
    bridge notify test >/dev/null 2>&1 || true
}
