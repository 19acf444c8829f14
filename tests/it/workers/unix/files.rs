//! The links and special files that an API's model is not shown.

use super::*;

#[tokio::test]
async fn only_text_inside_the_root_is_read_and_never_credentials() {
    let site = Site::new().await;
    let mock = Mock::start().await;
    let credentials = [".env", "src/.env.local", "id_rsa", "tls.pem", ".aws/config", "credentials.json"];
    credentials.iter().for_each(|name| site.write(&format!("root/{name}"), "PRIVATE"));
    site.write("outside/file", "PRIVATE");
    site.write("root/image", "PRIVATE\0");
    site.write("root/.env.example", "PORT=80");
    site.sh("ln -s ../outside/file out; ln -s ../outside door; ln -s .env plain; ln -s notes.txt in; mkfifo pipe")
        .await;
    let absolute = site.path("outside/file").display().to_string();
    let others = ["../outside/file", &absolute, "out", "door/file", "plain", ".git/config", "image", "pipe", "gone"];
    let refused = [&credentials[..], &others].concat();

    let _worker = site.on_api(&mock, "--backend openai");
    let files = [&refused[..], &["src/lib.rs", "in", ".env.example"]].concat();
    let task = site.consult(json!({"question": "Why?", "files": files})).await;
    ["fn answer", "first\n", "PORT=80"].iter().for_each(|words| assert_says(&mock.prompt(), words));
    assert_lacks(&mock.prompt(), "PRIVATE");
    assert_eq!(task["run"]["left_out"].items().len(), refused.len(), "{task}");
    refused.iter().for_each(|name| assert_says(&mock.prompt(), &format!("- {name}: ")));

    for cwd in ["..", "door", "notes.txt"] {
        assert_fails(&site.consult(json!({"question": "Why?", "cwd": cwd})).await, "invalid_path");
    }
    site.consult(json!({"question": "Why?", "cwd": "src", "files": ["lib.rs"]})).await;
    assert_says(&mock.prompt(), "fn answer");
}
