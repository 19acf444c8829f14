//! The repository as a plugin, and the skills that the binary carries.

use std::{fs, path::Path};

use crate::harness::*;

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(CHECKOUT).join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

fn manifest(path: &str) -> Value {
    serde_json::from_str(&read(path)).unwrap()
}

#[test]
fn the_manifests_suit_codex_and_claude_code() {
    let identity = json!({"name": "agent-bridge", "version": env!("CARGO_PKG_VERSION")});
    for path in ["plugin.json", ".codex-plugin/plugin.json", ".claude-plugin/plugin.json"] {
        manifest(path).assert_has(identity.clone());
        manifest(path).assert_keys("description");
    }
    // With a schema here, Codex silently loads no server.
    assert!(manifest("plugin.json").get("$schema").is_none());
    manifest(".codex-plugin/plugin.json").assert_has(json!({"skills": "./skills/", "mcpServers": "./.mcp.json"}));
    manifest(".claude-plugin/marketplace.json")["plugins"][0]
        .assert_has(json!({"name": "agent-bridge", "source": "./"}));
    manifest(".mcp.json")["mcpServers"].as_object().unwrap().values().next().unwrap().assert_has(json!({
        "type": "http",
        "url": "http://127.0.0.1:8787/mcp",
        "bearer_token_env_var": "BRIDGE_CODEX_TOKEN",
        "headers": {"Authorization": "Bearer ${BRIDGE_CLAUDE_TOKEN}"},
    }));
}

#[test]
fn there_are_eight_skills_with_valid_front_matter() {
    assert_eq!(fs::read_dir(Path::new(CHECKOUT).join("skills")).unwrap().count(), 8);
    for name in ROLES.into_iter().chain(["team", "team-room"]) {
        let skill = read(&format!("skills/stp-{name}/SKILL.md"));
        let (front, _) = skill.strip_prefix("---\n").unwrap().split_once("\n---\n").unwrap();
        let field = |key| front.lines().find_map(|line| line.strip_prefix(key)).unwrap();
        assert_eq!(field("name: "), format!("stp-{name}"));
        assert!((1..=1024).contains(&field("description: ").chars().count()));
    }
}

#[tokio::test]
async fn the_role_skills_are_the_default_profiles() {
    let room = Room::start().await;
    for role in ROLES {
        let context = room.agent(role).call("get_role_context", json!({"role": role})).await;
        let profile = context.text("profile");
        assert!(read(&format!("skills/stp-{role}/SKILL.md")).contains(profile), "{role}");
        assert!(profile.find("get_role_context").unwrap() < profile.rfind("save_role_checkpoint").unwrap());
        for gate in ["merg", "production", "spend", "credential", "publish", "customer"] {
            assert_says(profile, gate);
        }
    }
}
