//! The `openai` and `ollama` back ends.

use super::{mock::chat, *};

fn response(status: &str, text: &str) -> Value {
    let message = json!({"type": "message", "content": [{"type": "output_text", "text": text}]});
    json!({"status": status, "error": null, "output": [{"type": "reasoning"}, message]})
}

fn error(code: &str, message: &str) -> Value {
    json!({"error": {"code": code, "message": message}})
}

#[tokio::test]
async fn chat_completions_get_the_key_the_model_and_the_thread() {
    let site = Site::new().await;
    let mock = Mock::start().await;
    let mut command = site.api_command(&mock, "--backend openai --temperature 0.5 --max-output-tokens 99");
    let _worker = site.spawn(command.env("OPENAI_API_KEY", "right").env("OPENAI_MODEL", "deep"));
    site.ask("One?").await["run"].assert_has(json!({"backend": "openai", "model": "deep"}));
    mock.last().assert_has(json!({"path": "/v1/chat/completions", "authorization": "Bearer right", "model": "deep",
        "temperature": 0.5, "max_tokens": 99}));

    assert_eq!(site.consult(json!({"question": "Two?", "model": "grok"})).await["run"]["model"], "grok");
    assert_eq!(mock.last()["model"], "grok");
    assert_eq!(mock.last()["messages"].each("content")[..2], ["One?", "Looks fine."]);
}

#[tokio::test]
async fn responses_are_not_stored_and_an_incomplete_one_is_a_failure() {
    let site = Site::new().await;
    let mock = Mock::start().await;
    let worker = site.on_api(&mock, "--backend openai --api responses");
    mock.reply(200, response("completed", "Whole."));
    assert_eq!(site.ask("One?").await["result"], "Whole.");
    mock.last().assert_has(json!({"path": "/v1/responses", "store": false}));
    assert!(mock.last().get("temperature").is_none());
    mock.reply(200, response("incomplete", "Half of"));
    let cut = site.ask("Two?").await;
    assert_fails(&cut, "answer_cut_short");
    assert_says(cut.text("failure"), "Half of");
    worker.stop().await;

    let _worker = site.on_api(&mock, "--backend openai");
    mock.reply(404, json!({}));
    mock.reply(200, response("completed", "No chat here."));
    assert_eq!(site.ask("Three?").await["result"], "No chat here.");
}

#[tokio::test]
async fn lasting_failures_are_told_apart_and_not_retried() {
    let site = Site::new().await;
    let mock = Mock::start().await;
    let _worker = site.on_api(&mock, "--backend openai");
    let cases = [
        (401, error("invalid_api_key", "No."), "not_signed_in"),
        (400, json!({"error": "Incorrect API key provided"}), "not_signed_in"),
        (429, error("insufficient_quota", "Check your plan."), "quota"),
        (402, error("", "Insufficient Balance"), "quota"),
        (404, error("model_not_found", "No."), "unknown_model"),
        (400, error("context_length_exceeded", "No."), "prompt_too_large"),
        (400, error("", "Unsupported parameter"), "backend_error"),
        (200, json!("<html>"), "backend_error"),
        (200, chat(Value::Null, "stop"), "empty_answer"),
        (200, chat("Half of", "length"), "answer_cut_short"),
    ];
    for (earlier, (status, body, error_type)) in cases.into_iter().enumerate() {
        mock.reply(status, body);
        assert_fails(&site.ask("Why?").await, error_type);
        assert_eq!(mock.requests().len(), earlier + 1, "{error_type}");
    }
    mock.reply(Mock::HANG, Value::Null);
    assert_fails(&site.consult(json!({"question": "Why?", "timeout_seconds": 1})).await, "timeout");
}

#[tokio::test]
async fn a_429_or_a_503_is_retried() {
    let site = Site::new().await;
    let mock = Mock::start().await;
    let _worker = site.on_api(&mock, "--backend openai");
    let limited = error("rate_limit_exceeded", "Slow down, or raise your quota under billing.");
    mock.reply(429, limited.clone());
    mock.reply(503, json!({}));
    assert_eq!(site.ask("One?").await["result"], "Looks fine.");
    (0..3).for_each(|_| mock.reply(429, limited.clone()));
    assert_fails(&site.ask("Two?").await, "rate_limited");
    assert_eq!(mock.requests().len(), 6);
    mock.reply(429, json!({"retry_after": 86_400}));
    assert_fails(&site.ask("Not until tomorrow?").await, "rate_limited");
    assert_eq!(mock.requests().len(), 7);
}

#[tokio::test]
async fn ollama_never_cuts_a_prompt_or_an_answer_silently() {
    let site = Site::new().await;
    let mock = Mock::start().await;
    let _worker = site.spawn(site.api_command(&mock, "--backend ollama").env("OLLAMA_TEMPERATURE", "0.25"));
    let reply = |done_reason: &str| json!({"message": {"content": "Hello"}, "done": true, "done_reason": done_reason});
    mock.reply(200, reply("stop"));
    let task = site.ask(&"word ".repeat(4_000)).await;
    assert_eq!((task.text("result"), task["run"].text("model")), ("Hello", "tiny:latest"));
    mock.last().assert_has(json!({"path": "/api/chat", "model": "tiny:latest", "stream": false, "truncate": false,
        "options": {"num_ctx": 16_384, "temperature": 0.25}}));

    for (status, body, error_type) in [
        (200, reply("length"), "answer_cut_short"),
        (404, json!({"error": "model 'huge' not found"}), "unknown_model"),
        (400, json!({"error": "the input length exceeds the context length"}), "prompt_too_large"),
    ] {
        mock.reply(status, body);
        assert_fails(&site.ask("Why?").await, error_type);
    }
}

#[tokio::test]
async fn readiness_shows_a_wrong_key_a_missing_model_and_a_server_that_is_down() {
    let site = Site::new().await;
    let mock = Mock::start().await;
    let worker = site.spawn(site.api_command(&mock, "--backend openai").env("OPENAI_API_KEY", "wrong"));
    site.until_readiness("not_signed_in").await;
    worker.stop().await;
    let worker = site.spawn(site.api_command(&mock, "--backend ollama").env("OLLAMA_MODEL", "huge"));
    assert_says(site.until_readiness("unknown_model").await.text("detail"), "ollama pull huge");
    worker.stop().await;

    // Bound but not listening, so the port is ours and refuses.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", closed.local_addr().unwrap());
    let _worker = site.spawn(site.api_command(&mock, "--backend ollama").env("OLLAMA_BASE_URL", url));
    site.until_readiness("unreachable").await;
    assert_fails(&site.ask("Anyone?").await, "unreachable");
}

#[tokio::test]
async fn only_a_reason_known_to_mean_finished_gives_a_result() {
    let site = Site::new().await;
    let mock = Mock::start().await;
    let _worker = site.on_api(&mock, "--backend openai");
    for reason in ["aborted", "max_tokens", "model_length", "tool_calls", "newly_invented"] {
        mock.reply(200, chat("Half of", reason));
        assert_fails(&site.ask("Why?").await, "answer_cut_short");
    }
    for reason in [json!("STOP"), json!("end_turn"), json!("eos"), Value::Null] {
        mock.reply(200, json!({"choices": [{"message": {"content": "Whole."}, "finish_reason": reason}]}));
        assert_eq!(site.ask("Why?").await["result"], "Whole.", "{reason}");
    }
    // Some gateways stream unless they are told not to.
    assert_eq!(mock.last()["stream"], false);
}

#[tokio::test]
async fn reasoning_and_commentary_are_neither_the_answer_nor_retold() {
    let site = Site::new().await;
    let mock = Mock::start().await;
    let worker = site.on_api(&mock, "--backend openai");
    let thinking = json!({"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]});
    for content in [json!([thinking, {"type": "text", "text": "Yes."}]), json!("<think>\nHm.\n</think>\n\nYes.")] {
        mock.reply(200, chat(content, "stop"));
        assert_eq!(site.ask("One?").await["result"], "Yes.");
    }
    site.consult(json!({"question": "Two?"})).await;
    assert_eq!(mock.last()["messages"].each("content")[..2], ["One?", "Yes."]);
    mock.reply(200, chat("<think>Hm, and then", "stop"));
    assert_fails(&site.ask("Three?").await, "empty_answer");
    worker.stop().await;

    let _worker = site.on_api(&mock, "--backend openai --api responses");
    let said =
        |phase, text| json!({"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]});
    let output = [said("commentary", "I will look."), said("final_answer", "Yes.")];
    mock.reply(200, json!({"status": "completed", "output": output}));
    assert_eq!(site.ask("Four?").await["result"], "Yes.");
    assert_eq!(mock.last()["stream"], false);
}

#[tokio::test]
async fn a_limit_per_minute_is_retried_and_used_up_credit_is_not() {
    let site = Site::new().await;
    let mock = Mock::start().await;
    let _worker = site.on_api(&mock, "--backend openai");
    let message = "You exceeded your current quota of requests per minute. Please retry in 1s.";
    mock.reply(429, json!({"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": message}}));
    assert_eq!(site.ask("One?").await["result"], "Looks fine.");

    let message = "Your team has either used all available credits or reached its monthly spending limit.";
    mock.reply(429, json!({"code": "Some resource has been exhausted", "error": message}));
    assert_fails(&site.ask("Two?").await, "quota");
    assert_eq!(mock.requests().len(), 3);
}

#[tokio::test]
async fn token_counts_and_a_stated_cost_are_in_the_run() {
    let site = Site::new().await;
    let mock = Mock::start().await;
    let with_usage = |mut reply: Value, usage: Value| {
        reply["usage"] = usage;
        mock.reply(200, reply);
    };
    let worker = site.on_api(&mock, "--backend openai");
    with_usage(chat("Yes.", "stop"), json!({"prompt_tokens": 7, "completion_tokens": 3}));
    assert_eq!(site.ask("One?").await["run"]["usage"], json!({"input_tokens": 7, "output_tokens": 3}));
    let reasoned = json!({"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 50, "cost": 0.25});
    with_usage(chat("Half of", "length"), reasoned);
    let spent = json!({"input_tokens": 7, "output_tokens": 43, "cost_usd": 0.25});
    assert_eq!(site.ask("Two?").await["run"]["usage"], spent);
    assert!(site.ask("Uncounted?").await["run"]["usage"].is_null());
    worker.stop().await;

    let worker = site.on_api(&mock, "--backend openai --api responses");
    with_usage(response("completed", "Yes."), json!({"input_tokens": 8, "output_tokens": 4}));
    assert_eq!(site.ask("Three?").await["run"]["usage"], json!({"input_tokens": 8, "output_tokens": 4}));
    worker.stop().await;

    let _worker = site.on_api(&mock, "--backend ollama");
    mock.reply(200, json!({"message": {"content": "Yes."}, "done": true, "prompt_eval_count": 9, "eval_count": 5}));
    assert_eq!(site.ask("Four?").await["run"]["usage"], json!({"input_tokens": 9, "output_tokens": 5}));
}

#[tokio::test]
async fn a_default_model_that_is_gone_is_not_ready_and_the_others_are_listed() {
    let site = Site::new().await;
    let mock = Mock::start().await;
    mock.list(json!([{"id": "older", "created": 1}, {"id": "newer", "created": 2}]));
    let worker = site.on_api(&mock, "--backend openai");
    assert_says(
        site.until_readiness("unknown_model").await.text("detail"),
        "--model or OPENAI_MODEL to one of: newer, older",
    );
    worker.stop().await;
    let _worker = site.on_api(&mock, "--backend openai --model unlisted-alias");
    site.until_readiness("ready").await;
}

#[tokio::test]
async fn ollama_chooses_a_local_model_that_can_chat_and_takes_an_address_with_v1() {
    let site = Site::new().await;
    let mock = Mock::start().await;
    let mut models = vec![
        json!({"name": "nomic-embed-text:latest"}),
        json!({"name": "all-minilm:latest", "details": {"family": "bert"}}),
        json!({"name": "vectors:latest", "capabilities": ["embedding"]}),
        json!({"name": "huge:latest", "remote_host": "https://ollama.invalid"}),
    ];
    mock.list(json!(models));
    let with_base = |path: &str| {
        site.spawn(site.api_command(&mock, "--backend ollama").env("OLLAMA_BASE_URL", format!("{}{path}", mock.url)))
    };
    let worker = with_base("/v1/");
    assert_says(site.until_readiness("unknown_model").await.text("detail"), "No local model can chat");
    models.push(json!({"name": "tiny:latest", "capabilities": ["completion"]}));
    mock.list(json!(models));
    mock.reply(200, json!({"message": {"content": "Hello"}, "done": true}));
    assert_eq!(site.ask("Who?").await["result"], "Hello");
    mock.last().assert_has(json!({"path": "/api/chat", "model": "tiny:latest"}));
    worker.stop().await;

    let _worker = with_base("/elsewhere");
    assert_says(site.until_readiness("backend_error").await.text("detail"), "Check OLLAMA_BASE_URL");
}

#[tokio::test]
async fn an_api_is_reached_through_a_socks_proxy_and_the_room_is_not() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    let site = Site::new().await;
    let mock = Mock::start().await;
    let model = mock.url.trim_start_matches("http://").to_owned();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let proxy = format!("socks5h://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut message = [0; 300];
            assert_ne!(client.read(&mut message).await.unwrap(), 0);
            client.write_all(&[5, 0]).await.unwrap();
            let length = client.read(&mut message).await.unwrap();
            assert_eq!(&message[5..length - 2], b"model.invalid");
            client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await.unwrap();
            let mut server = tokio::net::TcpStream::connect(&model).await.unwrap();
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
        }
    });
    let mut command = site.command("helper", "--backend openai");
    let _worker = site.spawn(command.env("OPENAI_BASE_URL", "http://model.invalid/v1").env("ALL_PROXY", proxy));
    assert_eq!(site.ask("Anyone?").await["result"], "Looks fine.");
}

#[tokio::test]
async fn a_worker_stops_and_says_why_when_the_room_cannot_understand_it() {
    let site = Site::new().await;
    let room = Mock::start().await;
    for status in [200, 400] {
        room.reply(status, json!({"jsonrpc": "2.0", "id": 1, "error": {"code": -32602, "message": "No such tool"}}));
        let mut command = site.command("helper", "--backend command -- true");
        let said = Run::of(command.env("BRIDGE_URL", &room.url), "").await.failure(1);
        ["-32602", "No such tool", "same version"].iter().for_each(|words| assert_says(&said, words));
    }
}
