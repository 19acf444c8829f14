//! The files that an API's model is shown.

use super::*;

fn left_out(task: &Value) -> String {
    task["run"]["left_out"].to_string()
}

#[tokio::test]
async fn secrets_in_a_file_are_masked() {
    let site = Site::new().await;
    let mock = Mock::start().await;
    let key = format!("sk-{}", "a1B2c3".repeat(6));
    let token = site.room.token("dot");
    let lines =
        format!("a {key}\nb {token}\npassword = \"correct-horse\"\nDB_PASSWORD=battery-staple\npg://me:hunter2@db");
    site.write("root/settings.py", &lines);
    let _worker = site.on_api(&mock, "--backend openai");
    site.consult(json!({"question": "Why?", "files": ["settings.py"]})).await;
    let masked = "a <SECRET>\nb <SECRET>\npassword = \"<SECRET>\"\nDB_PASSWORD=<SECRET>\npg://me:<SECRET>@db";
    assert_says(&mock.prompt(), masked);

    for (name, line, masked) in [
        ("compose.yml", "  POSTGRES_PASSWORD: hunter22", "  POSTGRES_PASSWORD: <SECRET>"),
        ("compose.yml", "  - MYSQL_PASSWORD=hunter22", "  - MYSQL_PASSWORD=<SECRET>"),
        ("compose.yml", "  password: ${FROM_OUTSIDE}", "  password: ${FROM_OUTSIDE}"),
        ("app.properties", "spring.datasource.password=hunter22", "spring.datasource.password=<SECRET>"),
        ("run.sh", "export DB_PASSWORD=Xk3'p9Lm2Qw8z", "export DB_PASSWORD=<SECRET>\n"),
        ("config", "aws_secret_access_key = hunter22", "aws_secret_access_key = <SECRET>"),
        ("settings.py", "SECRET_KEY = 'hunter22'", "SECRET_KEY = '<SECRET>'"),
        ("settings.py", "token = fetch_token(user)", "token = fetch_token(user)"),
    ] {
        site.write(&format!("root/{name}"), line);
        site.consult(json!({"question": "Why?", "files": [name], "thread": "new"})).await;
        assert_says(&mock.prompt(), masked);
    }
}

#[tokio::test]
async fn the_budget_cuts_long_files_old_exchanges_and_long_requests_and_says_so() {
    let site = Site::new().await;
    let mock = Mock::start().await;
    site.write("root/long.txt", &"é".repeat(50_000));
    let _worker = site.on_api(&mock, "--backend openai --context-budget 2000");
    let task = site.consult(json!({"question": "Why?", "files": ["long.txt", "src/lib.rs"]})).await;
    assert!((1_900..2_000).contains(&mock.prompt().matches('é').count()));
    ["fn answer() {}", "long.txt: cut"].iter().for_each(|words| assert_says(&mock.prompt(), words));
    assert_says(&left_out(&task), "long.txt: cut");

    site.consult(json!({"question": "And then?"})).await;
    assert_eq!(mock.last()["messages"].each("role"), ["user", "assistant", "user"]);
    assert_says(&mock.prompt(), "fn answer");

    let task = site.consult(json!({"question": "Why now?", "logs": "ü".repeat(9_000) + "the last line"})).await;
    assert!(mock.prompt().matches(['é', 'ü']).count() < 2_000);
    ["Why now?", "the last line"].iter().for_each(|words| assert_says(&mock.prompt(), words));
    ["middle of the request", "first 2 exchanges"].iter().for_each(|words| assert_says(&left_out(&task), words));
}

#[tokio::test]
async fn code_is_sent_as_written_and_any_masking_is_named() {
    let site = Site::new().await;
    let mock = Mock::start().await;
    let key = format!("ghp_{}", "a1B2c3".repeat(6));
    site.write("root/lexer.py", "if token == \"semicolon\":");
    site.write("root/ci.log", &format!("Using \x1b[1;33m{key}\x1b[0m"));
    let _worker = site.on_api(&mock, "--backend openai");
    let task = site.consult(json!({"question": "Why?", "files": ["lexer.py", "ci.log"]})).await;
    ["if token == \"semicolon\":", "m<SECRET>"].iter().for_each(|words| assert_says(&mock.prompt(), words));
    assert_lacks(&mock.prompt(), &key);
    assert_eq!(task["run"]["left_out"], json!(["ci.log: 1 possible secret(s), replaced by <SECRET>"]));
}

#[tokio::test]
async fn utf_16_is_sent_and_a_file_that_does_not_decode_is_named() {
    let site = Site::new().await;
    let mock = Mock::start().await;
    let log = "\u{feff}Échec\r\npassword: hunter22".encode_utf16();
    fs::write(site.path("root/little.log"), log.clone().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    fs::write(site.path("root/big.log"), log.flat_map(u16::to_be_bytes).collect::<Vec<_>>()).unwrap();
    fs::write(site.path("root/latin.txt"), b"caf\xe9 au lait").unwrap();
    let _worker = site.on_api(&mock, "--backend openai");
    let task = site.consult(json!({"question": "Why?", "files": ["little.log", "big.log", "latin.txt"]})).await;
    assert_eq!(mock.prompt().matches("\nÉchec\r\npassword: <SECRET>").count(), 2);
    assert_lacks(&mock.prompt(), "au lait");
    assert_says(&left_out(&task), "latin.txt: not text in UTF-8");
}
