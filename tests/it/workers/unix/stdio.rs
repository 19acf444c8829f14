//! The room on stdin and stdout, also under other bridges' names.

use std::process::Stdio;

use rmcp::{RoleClient, ServiceExt, model::CallToolRequestParams, service::RunningService};

use super::*;

struct Piped {
    client: RunningService<RoleClient, ()>,
    _server: tokio::process::Child,
}

impl Piped {
    async fn start(site: &Site, flags: &str) -> Self {
        let mut command = site.room.command(&format!("stdio claude {flags}"));
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let pipes = (server.stdout.take().unwrap(), server.stdin.take().unwrap());
        Self { client: promptly("the handshake", ().serve(pipes)).await.unwrap(), _server: server }
    }

    async fn tools(&self) -> Vec<Value> {
        json!(self.client.list_all_tools().await.unwrap()).each("name")
    }

    async fn call(&self, tool: &'static str, arguments: Value) -> Result<String, String> {
        let request = CallToolRequestParams::new(tool).with_arguments(serde_json::from_value(arguments).unwrap());
        let result = json!(promptly(tool, self.client.call_tool(request)).await.unwrap());
        let text = result["content"][0].text("text").to_owned();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }

    async fn json(&self, tool: &'static str, arguments: Value) -> Value {
        serde_json::from_str(&self.call(tool, arguments).await.unwrap()).unwrap()
    }
}

#[tokio::test]
async fn it_lists_its_tools_while_the_room_is_down_and_recovers_by_itself() {
    let mut site = Site::new().await;
    site.room.kill().await;
    // Where nothing listens any more.
    site.write(
        "home/.env",
        &format!("{}BRIDGE_PORT={}\n", site.room.env_file(), site.room.address().rsplit(':').next().unwrap()),
    );
    let piped = Piped::start(&site, "").await;
    assert!(piped.tools().await.contains(&json!("submit_plan")));
    assert_says(&piped.call("get_inbox", json!({})).await.unwrap_err(), "agent-bridge serve");
    site.room.serve().await;
    site.room.cli("agent rotate claude").await;
    assert_eq!(piped.json("bridge_status", json!({})).await["you"]["name"], "claude");
    assert_says(&piped.call("get_task", json!({"task_id": UNKNOWN_ID})).await.unwrap_err(), "not_found");
    assert_says(&piped.call("ask_chatgpt", json!({})).await.unwrap_err(), "consult");
}

#[tokio::test]
async fn like_ask_chat_mcp_keeps_a_thread_and_gives_the_whole_answer() {
    let site = Site::new().await;
    let _worker = site.scripted("seq 9000");
    let piped = Piped::start(&site, "--like ask-chat-mcp").await;
    assert_eq!(piped.tools().await, ["ask_chatgpt", "chatgpt_status"]);
    assert_eq!(piped.call("ask_chatgpt", json!({"question": "Walrus?"})).await.unwrap().lines().count(), 9_000);
    piped.call("ask_chatgpt", json!({"question": "More?"})).await.unwrap();
    piped.call("ask_chatgpt", json!({"question": "Other?", "session": "new", "files": ["notes.txt"]})).await.unwrap();
    assert_says(&site.prompt(2), "Walrus?");
    assert_lacks(&site.prompt(3), "Walrus?");
    assert_says(&piped.call("chatgpt_status", json!({})).await.unwrap(), "installed and signed in");
}

#[tokio::test]
async fn like_chatgpt_mcp_has_five_kinds_of_question() {
    let site = Site::new().await;
    let _worker = site.scripted(r#"head -n 1 "$OUT/prompt.$n""#);
    let piped = Piped::start(&site, "--like chatgpt-mcp").await;
    let asked = json!({"question": "Why?", "expectedOutput": "A list", "relevantFiles": ["notes.txt"]});
    for (tool, words) in [
        ("ask_chatgpt", "independent view"),
        ("review_plan", "Review this plan"),
        ("review_code", "Review this code"),
        ("debug_issue", "cause of this fault"),
        ("architecture_review", "Review this architecture"),
    ] {
        assert_says(&piped.call(tool, asked.clone()).await.unwrap(), words);
    }
    assert!(piped.call("review_code", json!({})).await.unwrap_err().starts_with("Error: invalid_argument"));
    let manual = Piped::start(&site, "--like chatgpt-mcp --worker manual").await;
    assert_says(&manual.call("review_plan", asked).await.unwrap(), "A list");
}

#[tokio::test]
async fn like_the_deepseek_bridge_keeps_the_rooms_approvals() {
    let site = Site::new().await;
    let _worker = site.scripted("[ $n != 3 ] || touch made; echo Report $n");
    site.until_readiness("ready").await;
    let piped = Piped::start(&site, "--like chatgpt-deepseek-bridge").await;
    assert_eq!(piped.json("bridge_status", json!({})).await["status"], "ok");
    let result_of = async |job: &Value| {
        site.outcome(job.text("job_id")).await;
        piped.json("deepseek_job_result", json!({"job_id": job["job_id"]})).await
    };
    let job = piped.json("deepseek_investigate", json!({"task": "Look"})).await;
    job.assert_has(json!({"status": "accepted", "mode": "read_only"}));
    let result = result_of(&job).await;
    result.assert_has(json!({"status": "completed", "report": "Report 1", "note": null}));
    result_of(&piped.json("deepseek_continue", json!({"session_id": result["session_id"], "task": "Deeper"})).await)
        .await;
    assert_says(&site.prompt(2), "Report 1");

    let job = piped.json("deepseek_execute", json!({"task": "Make it"})).await;
    assert_says(piped.json("deepseek_job_status", json!({"job_id": job["job_id"]})).await.text("note"), "owner");
    site.room.cli(&format!("approve {}", job.text("job_id"))).await;
    assert_eq!(result_of(&job).await["git_verification"]["changed_files"], json!(["made"]));
}

#[tokio::test]
async fn it_names_a_typo_in_the_settings_and_a_pause() {
    let site = Site::new().await;
    let _worker = site.scripted("echo Done");
    site.until_readiness("ready").await;
    site.room.cli("pause").await;
    let sound = site.room.env_file();
    site.write("home/.env", &format!("{sound}oops\n"));
    let piped = Piped::start(&site, "--like chatgpt-deepseek-bridge").await;
    assert_says(&piped.call("bridge_status", json!({})).await.unwrap_err(), ".env");
    site.write("home/.env", &sound);
    assert_eq!(piped.json("bridge_status", json!({})).await["status"], "paused");
}

#[tokio::test]
async fn empty_params_are_taken_and_a_framed_message_is_refused_with_the_reason() {
    let room = Room::start().await;
    let list = rpc("tools/list", json!([]));
    let over_http: Value = room.agent("claude").post().json(&list).send().await.unwrap().json().await.unwrap();
    assert!(over_http["result"]["tools"].is_array(), "{over_http}");

    let client = json!({"name": "test", "version": "1"});
    let hello = rpc("initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}));
    let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized", "params": []});
    let replies = Run::of(&mut room.command("stdio claude"), &format!("{hello}\n{ready}\n{list}\n")).await.success();
    assert_says(&replies, r#""name":"submit_plan""#);

    let frame = format!("Content-Length: {}\r\n\r\n{hello}", hello.to_string().len());
    let refused = Run::of(&mut room.command("stdio claude"), &frame).await;
    assert_eq!(serde_json::from_str::<Value>(&refused.stdout).unwrap()["error"]["code"], -32700);
    assert_says(&refused.failure(1), "one JSON message on each line");
}
