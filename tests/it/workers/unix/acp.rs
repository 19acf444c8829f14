//! The `acp` back end, on a scripted agent. `scripts/check-acp` runs the real ones.

use super::*;

/// `$OUT/turn` is what it does on a prompt.
const AGENT: &str = r#"
say() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
reply() { say "\"id\":$id,\"result\":$1"; }
update() { say "\"method\":\"session/update\",\"params\":{\"sessionId\":\"s\",\"update\":{\"sessionUpdate\":$1}}"; }
chunk() { update "\"agent_message_chunk\",$2\"content\":{\"type\":\"text\",\"text\":\"$1\"}"; }
hear() { read -r line && printf '%s\n' "$line" >>"$OUT/heard"; }
ask() {
    options='[{"optionId":"always","kind":"allow_always"},{"optionId":"yes","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}]'
    call="{\"toolCallId\":\"$2\",\"title\":\"$2\",\"kind\":\"$1\",\"locations\":[{\"path\":\"$2\"}]}"
    say "\"id\":9,\"method\":\"session/request_permission\",\"params\":{\"toolCall\":$call,\"options\":$options}"
    hear; case $line in *'"yes"'*) touch "$2" ;; esac
}
modes='"modes":{"currentModeId":"auto","availableModes":[{"id":"auto"},{"id":"default"}]}'
while hear; do
    id=$(printf '%s' "$line" | sed 's/.*"id":\("[^"]*"\|[0-9]*\),.*/\1/')
    case $line in
    *'"initialize"'*) reply '{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}' ;;
    *session/load*) chunk Replayed; reply "{$modes}" ;;
    *session/new*) reply "{\"sessionId\":\"s\",$modes}" ;;
    *session/prompt*) . "$OUT/turn" ;;
    *) reply '{}' ;;
    esac
done
"#;
const END: &str = r#"reply '{"stopReason":"end_turn","usage":{"inputTokens":7,"outputTokens":3}}'"#;

fn start(site: &Site) -> Running {
    start_with(site, "")
}

fn start_with(site: &Site, flags: &str) -> Running {
    site.write("agent.sh", AGENT);
    site.start(&format!("{flags} --backend acp -- sh '{}'", site.path("agent.sh").display()))
}

#[tokio::test]
async fn commentary_and_warnings_are_not_the_answer_and_a_turn_must_finish() {
    let site = Site::new().await;
    let _worker = start(&site);
    let turn = r#"chunk 'Let me look.'; update '"tool_call","toolCallId":"1","title":"Read"'; say '"method":"_own/note"'
        chunk Forty '"messageId":"m",'; chunk ' Warning!'; chunk -two '"messageId":"m",'"#;
    site.write("out/turn", &format!("{turn}; {END}"));
    let task = site.ask("What?").await;
    assert_eq!(task["result"], "Forty-two", "{task}");
    assert_eq!(task["run"]["usage"]["input_tokens"], 7);
    assert_eq!(site.consult(json!({"question": "Again?"})).await["result"], "Forty-two");
    assert_says(&site.read("out/heard"), "session/load");
    assert_says(&site.read("out/heard"), r#""modeId":"default""#);

    for (turn, error_type) in [
        (r#"chunk Half; reply '{"stopReason":"max_tokens"}'"#, "answer_cut_short"),
        ("echo 'Error: Invalid API key' >&2; exit 1", "not_signed_in"),
        (
            r#"say "\"id\":$id,"'"error":{"code":-32603,"message":"Internal","data":{"errorKind":"rate_limit"}}'"#,
            "quota",
        ),
    ] {
        site.write("out/turn", turn);
        assert_fails(&site.ask(error_type).await, error_type);
    }
}

#[tokio::test]
async fn the_answer_is_whole_and_only_this_sessions_own() {
    let site = Site::new().await;
    let _worker = start(&site);
    let tool =
        |title: &str, kind: &str| format!(r#"update '"tool_call","toolCallId":"1","title":"{title}","kind":"{kind}"'"#);
    let foreign = r#"say '"method":"session/update","params":{"sessionId":"other","update":{"sessionUpdate":
        "agent_message_chunk","content":{"type":"text","text":"A subagent."}}}'"#
        .replace('\n', "");
    let id = |id: &str| format!(r#"'"messageId":"{id}",'"#);
    let (first, second) = (id("1"), id("2"));
    for (turn, answer) in [
        (
            format!("chunk 'Delete it'; {END}; sleep 0.06; chunk ' only after a backup'"),
            "Delete it only after a backup",
        ),
        (format!("chunk 'The report.'; {}; {END}", tool("Update TODOs", "other")), "The report."),
        (format!("chunk Report.; {}; chunk 'See above.'; {END}", tool("rm tmp", "execute")), "Report.\n\nSee above."),
        (format!("chunk Mine; {foreign}; {END}"), "Mine"),
        (format!(r#"chunk 'The who'; chunk 'All of it' '"_meta":{{"reset":true}},'; {END}"#), "All of it"),
        (format!("chunk 'The who' {first}; chunk 'le answer' {second}; {END}"), "The whole answer"),
        (format!("chunk 'The who' {first}; chunk 'The whole answer' {second}; {END}"), "The whole answer"),
    ] {
        site.write("out/turn", &turn);
        assert_eq!(site.ask(&turn).await["result"], answer, "{turn}");
    }
}

#[tokio::test]
async fn a_failure_before_end_turn_is_classed_and_has_its_reason() {
    let site = Site::new().await;
    let _worker = start(&site);
    let system_error = r#"update '"session_info_update","_meta":{"codex":{"threadStatus":{"type":"systemError"}}}'"#;
    let in_meta = |meta: &str| format!(r#"chunk Half; reply '{{"stopReason":"end_turn","_meta":{meta}}}'"#);
    for (turn, error_type, reason) in [
        (format!("{system_error}; chunk 'unexpected status 500'; {END}"), "unreachable", "status 500"),
        (format!("chunk 'Error: RetriableError: It stalled'; {END}"), "unreachable", "It stalled"),
        (format!("chunk 'So far.'; chunk 'Error: NonRetriableError: No'; {END}"), "backend_error", "So far."),
        (in_meta(r#"{"acme":{"error":{"message":"The model refused"}}}"#), "backend_error", "The model refused"),
        (in_meta(r#"{"sessionFailure":{"category":"limit","title":"No more","actions":[]}}"#), "quota", "No more"),
    ] {
        site.write("out/turn", &turn);
        let task = site.job("write").await;
        assert_fails(&task, error_type);
        assert_says(task.text("failure"), reason);
    }
}

#[tokio::test]
async fn a_limit_per_minute_is_retried() {
    let site = Site::new().await;
    let _worker = start(&site);
    let limit = r#"say "\"id\":$id,"'"error":{"code":-32603,"message":"429: 30,000 tokens per minute","data":{"errorKind":"rate_limit"}}'"#;
    site.write("out/turn", &format!(r#"if mkdir "$OUT/tried"; then {limit}; else chunk Done; {END}; fi"#));
    assert_eq!(site.job("write").await["result"], "Done");
}

/// What a task's agent was refused, by the names that [`ASKS`] gives.
fn refused(task: &Value) -> Vec<String> {
    let denied = task["run"]["denied"].as_array().into_iter().flatten();
    denied.map(|line| line.as_str().unwrap().split(' ').nth(1).unwrap().into()).collect()
}

const ASKS: &str = "ask edit inside; ask edit ../outside; ask edit .git/hook; ask edit .mcp.json; ask execute src";

#[tokio::test]
async fn in_a_sandbox_only_approved_work_and_its_review_may_run_commands() {
    let site = Site::new().await;
    let _worker = start(&site);
    site.write("out/turn", &format!("{ASKS}; chunk 'VERDICT: pass'; {END}"));
    let edits = ["inside", "../outside", ".git/hook", ".mcp.json"];
    let everything = [&edits[..], &["src"]].concat();
    assert_eq!(refused(&site.ask("Why?").await), everything);
    let unasked = site.room.agent("claude").submit_with("helper", "Look", json!({"mode": "read_only"})).await.id();
    assert_eq!(refused(&site.outcome(&unasked).await), everything);
    let approved = site.room.agent("dot").submit_with("helper", "Look", json!({"mode": "read_only"})).await.id();
    site.room.cli(&format!("approve {approved}")).await;
    assert_eq!(refused(&site.outcome(&approved).await), edits);

    let written = site.job("write").await;
    assert_eq!(refused(&written), ["../outside", ".git/hook"]);
    assert_eq!(written["run"]["changed_files"], json!([".mcp.json", "inside"]));
    assert_says(&site.read("out/heard"), r#""settingSources":["user"]"#);

    let _author = site.hire_obedient("author", "", "--root root").await;
    let work = site.outcome(&site.order_with("author", "touch made", json!({"review_by": "helper"})).await).await;
    assert_eq!(refused(&site.room.owner().task(&work["review"].id()).await), edits);
    assert_eq!(work["review"]["refused"], true);
    assert_says(work.text("warning"), "Its reviewer was refused a command");
}

#[tokio::test]
async fn allow_still_limits_a_sandboxed_agent_and_an_unconfined_one_only_edits() {
    for (flags, expected) in [
        ("--allow edit", &["../outside", ".git/hook", "src"][..]),
        ("--unconfined", &["../outside", ".git/hook", ".mcp.json", "src"]),
        ("--unconfined --allow edit,execute", &["../outside", ".git/hook", ".mcp.json"]),
    ] {
        let site = Site::new().await;
        let _worker = start_with(&site, flags);
        site.write("out/turn", &format!("{ASKS}; chunk Done; {END}"));
        assert_eq!(refused(&site.job("write").await), expected, "{flags}");
    }
}

#[tokio::test]
async fn a_stop_cancels_the_turn() {
    let site = Site::new().await;
    let _worker = start(&site);
    site.write("out/turn", r#"touch "$OUT/held"; hear"#);
    let task = site.submit("write").await;
    site.until_exists("out/held").await;
    site.room.cli(&format!("cancel {task}")).await;
    eventually("the cancellation", async || site.read("out/heard").contains("session/cancel")).await;
}

#[tokio::test]
async fn an_agent_that_can_be_steered_gets_a_note_in_its_turn() {
    let site = Site::new().await;
    let _worker = start(&site);
    site.write("agent.sh", &AGENT.replace(r#""protocolVersion":1,"#, r#""_meta":{"steering":{"supported":true}},"#));
    for (outcome, turns) in [("injected", 1), ("promptRequired", 2)] {
        site.write("out/heard", "");
        let turn = format!(
            r#"if [ $(grep -c session/prompt "$OUT/heard") = 1 ]; then
                update '"tool_call","toolCallId":"1","kind":"execute","title":"make"'
                update '"tool_call_update","toolCallId":"1","status":"failed","rawOutput":"No rule"'
                chunk 'Still thinking.'; hear; say "\"id\":$((id + 1)),"'"result":{{"outcome":"{outcome}"}}'
            fi; chunk ' Noted'; {END}"#
        );
        site.write("out/turn", &turn);
        let task = site.order("helper", outcome, &[]).await;
        eventually("its words", async || site.log(&task).await.contains("$ make\nNo rule\n[failed]\nStill thinking."))
            .await;
        assert_eq!(site.room.cli(&format!("edit {task} --note 'Use tabs'")).await["note_delivery"], "at_once");
        assert_eq!(site.outcome(&task).await["status"], "completed");
        let heard = site.read("out/heard");
        assert_eq!(heard.matches("session/prompt").count(), turns);
        assert_eq!(heard.matches("Use tabs").count(), turns);
    }
}
