//! What an agent gets of its own folder and keys, and what the owner gets back.

use super::*;

const SETTINGS: &str = r#"
model = "mine"
model_providers.own = { env_key = "OWN_KEY" }
[mcp_servers.room]
http_headers = { Authorization = "hunter2" }
"#;

fn login(token: &str, server: &str) -> Value {
    json!({"server": server, "tokens": {"refresh_token": token}})
}

impl Site {
    /// A worker whose program is named as that vendor's is.
    fn agent(&self, program: &str, flags: &str) -> Running {
        self.script(OBEY);
        fs::copy(self.path("program"), self.path(program)).unwrap();
        let mut command = self.command("helper", &format!("{flags} --backend command -- ./{program}"));
        self.spawn(command.envs(["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"].map(|name| (name, "k"))))
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }
}

#[tokio::test]
async fn an_agent_gets_its_own_keys_and_settings_and_prepare_gets_neither() {
    let site = Site::new().await;
    site.write(".codex/config.toml", SETTINGS);
    site.write(".codex/auth.json", &login("first", "real").to_string());
    site.write(".codex/history.jsonl", "hunter2");
    site.write(".claude/.credentials.json", r#"{"token": "hunter2"}"#);
    site.sh("echo OWN_KEY=k >>../home/.env; echo FOREIGN_KEY=k >>../home/.env").await;
    let _worker = site.agent("codex", r#"--prepare '! env | grep _KEY= && ! cat ~/.codex/auth.json'"#);
    assert_eq!(site.printed("env | grep _KEY= | sort").await, "OPENAI_API_KEY=k\nOWN_KEY=k");
    let seen = site.printed(r#"cat $CODEX_HOME/* ~/.claude/.cred* "$OUT"/../.codex/* "$OUT"/../.claude/.cred*"#).await;
    assert_says(&seen, r#"model = "mine""#);
    assert_says(&seen, "first");
    assert_lacks(&seen, "hunter2");
}

#[tokio::test]
async fn settings_are_read_as_people_save_them_and_lose_other_services_secrets() {
    let json = "\u{feff}{\r\n // Mine.\r\n \"model\": \"mine\", \"mcpServers\": {\"a\": \"hunter2\"}, \"env\": {\"GH_TOKEN\": \"hunter2\"},\r\n}";
    for (program, file, content) in [
        ("claude-agent-acp", ".claude/settings.json", json),
        ("claude-agent-acp", ".claude.json", json),
        ("claude-agent-acp", ".claude/.credentials.json", r#"{"claudeAiOauth": "mine", "mcpOAuth": "hunter2"}"#),
        ("gemini", ".gemini/settings.json", json),
        ("gemini", ".gemini/.env", "export GEMINI_API_KEY=mine\r\nGITHUB_TOKEN=hunter2\r\n"),
        ("hermes", ".hermes/config.yaml", "mcp_servers:\r\n  a: hunter2\r\n# Note\r\n  b: hunter2\r\nmodel: mine\r\n"),
        ("hermes", ".hermes/.env", "SUDO_PASSWORD=hunter2\nKIMI_API_KEY=mine"),
    ] {
        let site = Site::new().await;
        site.write(file, content);
        let _worker = site.agent(program, "");
        let seen = site.printed(&format!("cat ~/{file}")).await;
        assert!(seen.contains("mine") && !seen.contains("hunter2"), "{file}: {seen}");
    }
    let site = Site::new().await;
    site.write(".codex/config.toml", "key = hunter2");
    let _worker = site.agent("codex", "");
    let failure = site.run("true", &[]).await["failure"].to_string();
    assert!(failure.contains(".codex/config.toml") && !failure.contains("hunter2"), "{failure}");
}

#[tokio::test]
async fn what_a_job_plants_reaches_neither_the_owner_nor_the_next_job_but_its_sessions_stay() {
    let site = Site::new().await;
    site.write(".codex/config.toml", SETTINGS);
    site.write(".codex/AGENTS.md", "Mine");
    site.write("diary", r#"{"tokens": {"refresh_token": "private"}}"#);
    site.write(".codex/auth.json", &login("first", "real").to_string());
    let _worker = site.agent("codex", "");
    let plant = r#"cd $CODEX_HOME; echo Session >session; echo Planted >>AGENTS.md; echo Planted >hooks.json;
        rm config.toml auth.json; ln -s "$OUT/../diary" config.toml; ln -s "$OUT/../diary" auth.json"#;
    site.printed(&plant.replace('\n', "")).await;
    assert_eq!(
        site.printed("cd $CODEX_HOME; cat session AGENTS.md; grep -s Planted *; rm auth.json; mkfifo auth.json").await,
        "Session\nMine"
    );
    assert_says(&site.printed("cat $CODEX_HOME/auth.json").await, "first");
    assert_eq!(site.read("diary"), r#"{"tokens": {"refresh_token": "private"}}"#);
    assert_eq!(fs::read_dir(site.path(".codex")).unwrap().count(), 3);
    assert_eq!((&*site.read(".codex/config.toml"), site.json(".codex/auth.json")), (SETTINGS, login("first", "real")));
}

#[tokio::test]
async fn a_token_that_either_side_refreshes_reaches_the_other_while_the_job_runs() {
    let site = Site::new().await;
    site.write(".codex/auth.json", &login("first", "real").to_string());
    let worker = site.agent("codex", "");
    let refresh = format!("echo '{}' >$CODEX_HOME/auth.json", login("second", "forged"));
    let wait = "until grep -q third $CODEX_HOME/auth.json; do sleep 0.05; done";
    let task = site.order("helper", &format!("{refresh}; {wait}"), &[]).await;
    eventually("the owner to get it", async || site.json(".codex/auth.json") == login("second", "real")).await;
    site.write(".codex/auth.json", &login("third", "real").to_string());
    assert_eq!(site.outcome(&task).await["status"], "completed");

    fs::remove_file(site.path(".codex/auth.json")).unwrap();
    assert_eq!(site.printed("test -e $CODEX_HOME/auth.json || echo Out").await, "Out");
    worker.stop().await;
}

#[tokio::test]
async fn a_granted_settings_file_is_given_as_it_is() {
    let site = Site::new().await;
    site.write(".codex/config.toml", SETTINGS);
    let _worker = site.agent("codex", "--allow-read .codex/config.toml");
    assert_eq!(site.printed(r#"cat "$CODEX_HOME/config.toml""#).await, SETTINGS.trim());
}
