//! The `codex` and `hermes` back ends, on programs that behave as they do. `scripts/check-workers` runs the real ones.

use super::*;

/// Announces a thread, and defines the other events.
pub const CODEX: &str = r#"
thread=$(echo "$*" | sed -n 's/.* resume \(.*\) -$/\1/p')
printf '{"type":"thread.started","thread_id":"%s"}\n' "${thread:-00000000-0000-4000-8000-00000000000$n}"
say() { printf '{"type":"item.completed","item":{"type":"agent_message","text":"%s"}}\n' "$1"; }
complete() { echo '{"type":"turn.completed"}'; }
fail() { printf '{"type":"turn.failed","error":{"message":"%s"}}\n' "$1"; exit 1; }
"#;

const HERMES: &str = r#"trap 'echo "session_id: 20260101_120000_abcde$n" >&2' EXIT; "#;

/// The thread that this run of the scripted Codex starts.
pub fn thread(run: usize) -> String {
    format!("00000000-0000-4000-8000-00000000000{run}")
}

impl Site {
    pub(super) fn codex(&self, body: &str) -> Running {
        self.script(&format!("{CODEX}{body}"));
        self.start("--backend codex --program ./program")
    }

    pub(super) fn hermes(&self, body: &str) -> Running {
        self.script(&format!("{HERMES}{body}"));
        self.start("--backend hermes --program ./program")
    }
}

#[tokio::test]
async fn codex_runs_in_the_sandbox_of_its_mode_and_resumes_by_id() {
    let site = Site::new().await;
    let events = r#"echo not JSON; echo '{"type":"error","message":"Reconnecting"}'; say Looking; say Found; complete"#;
    site.script(&format!("{CODEX}{events}"));
    let _worker = site.start("--unconfined --backend codex --program ./program");
    let first = site.job("write").await;
    assert_eq!((first.text("result"), first["run"].text("thread_id")), ("Found", &*thread(1)));
    assert_says(&site.arguments(1), "exec --json -s workspace-write");

    let question = json!({"question": "Why?", "thread": first["id"], "model": "big"});
    site.room.owner().call("consult", question).await;
    assert_says(&site.arguments(2), "exec --json -s read-only");
    assert!(site.arguments(2).ends_with(&format!("-m big resume {} -", thread(1))));
    assert_lacks(&site.prompt(2), "Found");
}

#[tokio::test]
async fn codex_failures_are_told_apart() {
    let site = Site::new().await;
    site.write("out/signed-out", "");
    let _worker = site.codex("");
    assert_says(site.until_readiness("not_signed_in").await.text("detail"), "codex login");
    for (events, error_type) in [
        ("fail 'unexpected status 401 Unauthorized'", "not_signed_in"),
        ("fail 'The model is not supported when using Codex with a ChatGPT account'", "unknown_model"),
        ("complete", "empty_answer"),
        ("say 'Half of'", "answer_cut_short"),
        ("say Half; fail 'stream disconnected before completion: reason: max_output_tokens'", "answer_cut_short"),
        ("echo 'unexpected argument' >&2; exit 2", "backend_error"),
        ("fail 'You have hit your usage limit'", "quota"),
        ("fail 'You hit your spend cap set by the owner of your workspace.'", "quota"),
        (r#"echo '{"type":"error","message":"Your workspace is out of credits."}'; fail 'Turn failed'"#, "quota"),
    ] {
        site.script(&format!("{CODEX}{events}"));
        assert_fails(&site.ask(events).await, error_type);
    }
    site.until_readiness("quota").await;
    assert_eq!(site.runs(), 9);
}

#[tokio::test]
async fn a_launcher_without_its_interpreter_is_not_installed() {
    let site = Site::new().await;
    site.script("");
    site.write("program", "#!/usr/bin/env node\n");
    site.sh("mkdir ../bin && ln -s $(command -v git) ../bin").await;
    for backend in ["--backend codex --program ./program", "--backend acp -- ./program"] {
        let worker = site.spawn(site.command("helper", backend).env("PATH", site.path("bin")));
        assert_fails(&site.ask(backend).await, "not_installed");
        assert_says(site.until_readiness("not_installed").await.text("detail"), "node");
        worker.stop().await;
    }
}

#[tokio::test]
async fn a_limit_pauses_no_longer_than_its_own_window() {
    let site = Site::new().await;
    let elsewhere = (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(17)).strftime("%-I%P");
    site.script(&format!("echo '5-hour limit reached ∙ resets {elsewhere}' >&2; echo 'Error: run failed' >&2; exit 1"));
    let _worker = site.spawn(site.command("helper", "--backend command -- ./program").env("TZ", "UTC"));
    site.ask("Now?").await["run"].assert_has(json!({"error_type": "quota", "reset_in_seconds": 5 * 3_600}));
}

#[tokio::test]
async fn a_thread_that_the_back_end_lost_is_told_again_from_the_room() {
    let site = Site::new().await;
    let lost = "[ $n = 2 ] && { echo 'Error: no rollout found for thread id' >&2; exit 1; }";
    let _worker = site.codex(&format!(r#"{lost}; say "Answer $n"; complete"#));
    site.ask("One?").await;
    let task = site.consult(json!({"question": "Two?"})).await;
    assert_eq!((task.text("result"), task["run"].text("thread_id")), ("Answer 3", &*thread(3)));
    ["One?", "Answer 1", "Two?"].iter().for_each(|words| assert_says(&site.prompt(3), words));
}

#[tokio::test]
async fn hermes_resumes_its_newest_session_and_gets_a_long_prompt_as_a_file() {
    let site = Site::new().await;
    site.script(&format!(r#"{HERMES}cat "$TMPDIR"/.*/request.md >"$OUT/request"; echo Answer"#));
    let _worker = site.start("--backend hermes --program ./program --model m1 --provider p1 -- -p work");
    assert_eq!(site.ask("One?").await["run"]["thread_id"], "20260101_120000_abcde1");
    assert!(site.read("out/export").ends_with("--session-id 20260101_120000_abcde1 -p work\n"));
    site.consult(json!({"question": "Two?"})).await;
    let long = "é".repeat(100_000);
    assert_eq!(site.consult(json!({"question": long})).await["result"], "Answer");
    assert_says(&site.arguments(3), "-m m1 --provider p1 --resume 20260101_120000_abcde2");
    assert!(site.read("out/request").contains(&long));
}

#[tokio::test]
async fn hermes_failures_are_told_apart_also_when_it_exits_with_0() {
    let site = Site::new().await;
    let _worker = site.hermes("echo 'It prints \"⚠️ No reply: \" when it gives up.'");
    assert_eq!(site.ask("What does it print?").await["status"], "completed");
    let stored = r#"echo '{"messages": [{"role": "assistant", "finish_reason": "length"}]}' >"$OUT/session""#;
    for (body, error_type) in [
        ("echo 'HTTP 401: Incorrect API key provided.'; exit 1", "not_signed_in"),
        ("echo 'Hermes is not configured yet -- no API keys or providers found.'; exit 1", "not_signed_in"),
        ("true", "empty_answer"),
        ("echo '⚠️ No reply: the model returned empty content after retries'", "empty_answer"),
        ("echo 'Response truncated due to output length limit'", "answer_cut_short"),
        ("echo '⚠️  Reached maximum iterations (90). Requesting summary...'; echo So far", "answer_cut_short"),
        ("echo Half of; echo; echo '⚠️ No reply: streaming stopped early'", "answer_cut_short"),
        (&format!("{stored}; echo Half of"), "answer_cut_short"),
    ] {
        site.script(&format!("{HERMES}{body}"));
        assert_fails(&site.ask(body).await, error_type);
    }
}

#[tokio::test]
async fn hermes_answers_and_fails_as_its_stored_session_says() {
    let site = Site::new().await;
    let _worker = site.hermes("echo '┌─ Reasoning ─┐'; echo Hm.; echo '+a diff'; echo Yes.");
    let said = |content: &str, reason: Value| json!({"role": "assistant", "content": content, "finish_reason": reason});
    let asked = |content: &str| json!({"role": "user", "content": content});
    let ask_with = async |messages: Value| {
        site.write("out/session", &json!({"messages": messages, "input_tokens": 7, "output_tokens": 3}).to_string());
        site.ask("Why?").await
    };
    let task = ask_with(json!([asked("Why?"), said("Yes.", json!("stop"))])).await;
    assert_eq!(task["result"], "Yes.");
    assert_eq!(task["run"]["usage"], json!({"input_tokens": 7, "output_tokens": 3}));
    let go_on = asked("[System: Your previous response was truncated by the output length limit.]");
    let pieces = json!([asked("Why?"), said("Ye", json!("length")), go_on, said("s.", json!("stop"))]);
    assert_eq!(ask_with(pieces).await["result"], "Yes.");

    let sum_up = asked("You've reached the maximum number of tool-calling iterations allowed.");
    for (messages, error_type) in [
        (json!([asked("Why?"), said("(empty)", Value::Null)]), "empty_answer"),
        (json!([said("An earlier answer.", json!("stop")), asked("Why?")]), "answer_cut_short"),
        (json!([sum_up, said("So far", Value::Null)]), "answer_cut_short"),
        (json!([asked("Why?"), said("Half of", json!("aborted"))]), "answer_cut_short"),
        (
            json!([asked("Why?"), said("I apologize, but I encountered repeated errors", Value::Null)]),
            "answer_cut_short",
        ),
    ] {
        assert_fails(&ask_with(messages).await, error_type);
    }
}

#[tokio::test]
async fn codex_at_capacity_is_retried_also_in_a_write_job() {
    let site = Site::new().await;
    let _worker = site.codex("[ $n = 1 ] && fail 'Selected model is at capacity.'; say Done; complete");
    assert_eq!(site.job("write").await["result"], "Done");
}

#[tokio::test]
async fn a_resumed_thread_is_charged_only_with_what_it_added_also_after_a_restart() {
    let site = Site::new().await;
    let body = r#"say Yes; printf '{"type":"turn.completed","usage":{"input_tokens":%d00,"output_tokens":%d0}}' $n $n"#;
    for _ in 0..2 {
        let worker = site.codex(body);
        let task = site.consult(json!({"question": "Why?"})).await;
        task["run"].assert_has(json!({"thread_id": thread(1), "usage": {"input_tokens": 100, "output_tokens": 10}}));
        worker.stop().await;
    }
}

#[tokio::test]
async fn a_programs_answer_is_plain_text() {
    let site = Site::new().await;
    let _worker = site.scripted(r"printf '<think>Hm.</think>\033[1;32mall:\033[0m\n\tcc a.c'");
    assert_eq!(site.ask("Why?").await["result"], "all:\n\tcc a.c");
}

#[tokio::test]
async fn what_a_program_prints_never_repeats_a_write_job() {
    let site = Site::new().await;
    site.write("root/.gitignore", "deploys.log\n");
    let _worker = site.scripted("");
    let cases = [
        ("echo 'FAILED: expected 200, got 500' >&2", "backend_error"),
        ("echo 'Error: HTTP 503 Service Unavailable' >&2", "unreachable"),
        ("echo 'Error: session not found' >&2", "backend_error"),
        ("echo 'Error: connection reset' >&2; echo 'Error: quota exceeded' >&2", "quota"),
    ];
    for (earlier, (words, error_type)) in cases.into_iter().enumerate() {
        site.script(&format!("echo once >>$OUT/deploys.log; {words}; exit 1"));
        assert_fails(&site.job("write").await, error_type);
        assert_eq!(site.read("out/deploys.log").lines().count(), earlier + 1, "{words}");
    }
}

#[tokio::test]
async fn a_question_is_tried_again_on_a_programs_word_and_a_refused_key_shows_in_readiness() {
    let site = Site::new().await;
    let _worker = site.scripted("[ $n = 1 ] && { echo 'Error: overloaded' >&2; exit 1; }; echo Yes");
    assert_eq!(site.ask("One?").await["result"], "Yes");
    site.script("echo 'Invalid API key'; exit 1");
    assert_fails(&site.ask("Two?").await, "not_signed_in");
    assert_says(site.until_readiness("not_signed_in").await.text("detail"), "Invalid API key");
}
