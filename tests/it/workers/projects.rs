//! Projects: registering them, and which one a task gets.

use super::*;

impl Site {
    /// Makes a repository that is unrelated to the root.
    pub(super) async fn repository(&self, name: &str) {
        self.write(&format!("{name}/{name}.txt"), name);
        self.sh(&format!("cd ../{name} && git init -q && git add . && git commit -qm First")).await;
    }

    /// The projects `shop`, which is the root, and `blog`.
    pub(super) async fn with_two_projects() -> Self {
        let site = Self::new().await;
        site.repository("blog").await;
        site.room.cli("project add shop --root root/src --notes 'Prices are in cents.'").await;
        site.room.cli("project add blog --root blog").await;
        site
    }

    async fn cli_in(&self, folder: &str, line: &str) -> Value {
        Run::of(self.room.command(line).current_dir(self.path(folder)), "").await.json()
    }
}

#[tokio::test]
async fn a_project_is_added_changed_redacted_exported_and_removed() {
    let site = Site::with_two_projects().await;
    let room = &site.room;
    let root = site.path("root").canonicalize().unwrap();
    room.cli("project show shop").await.assert_has(json!({"root": root, "branch": "main"}));
    for (line, reason) in [
        ("project add shop --root blog", "already exists"),
        ("project add again --root root", "already the project shop"),
        ("project add none --root root", "reserved"),
        ("project add loose --root home", "not in a git repository"),
        ("project set shop --branch main~1", "no commit on a branch named"),
        ("project set shop --root blog", "already the project blog"),
    ] {
        assert_says(&room.run(line).await.failure(1), reason);
    }
    site.sh("git branch next").await;
    let changed = room.cli("project set shop --branch next --prepare 'npm ci'").await;
    changed.assert_has(json!({"branch": "next", "prepare": "npm ci", "notes": "Prices are in cents."}));
    let listed = room.agent("dot").call("bridge_status", json!({})).await["projects"].take();
    assert_eq!(listed.each("name"), ["blog", "shop"]);
    assert_lacks(&listed.to_string(), "npm ci");
    assert_says(&room.terminal("status").await, root.to_str().unwrap());

    let task = room.cli("create --to ops --title T --instructions I --project shop").await.id();
    assert_eq!(room.agent("ops").claim(&task).await["project_notes"], "Prices are in cents.");
    room.cli(&format!("show {task}")).await.assert_has(json!({"project": "shop", "folder": root}));
    assert_says(&room.run("project remove shop").await.failure(1), "Finish or cancel it");

    room.cli("export room.jsonl").await;
    let copy = Room::empty();
    copy.cli(&format!("import '{}'", site.path("room.jsonl").display())).await;
    assert_eq!(copy.cli("project show shop").await["notes"], "Prices are in cents.");
    assert_says(&copy.run("doctor").await.stdout, "has no folder for the project shop");

    room.cli("redact project shop").await;
    assert!(!room.database().holds("in cents"));
    room.cli("project show shop").await.assert_has(json!({"branch": "next", "notes": null}));
    room.cli(&format!("cancel {task}")).await;
    room.cli("project remove shop").await;
    assert_eq!(room.cli("project list").await.each("name"), ["blog"]);
    room.assert_verifies().await;
}

#[tokio::test]
async fn a_task_gets_the_project_of_its_inputs_or_its_folder_and_a_choice_is_refused() {
    let site = Site::with_two_projects().await;
    let room = &site.room;
    let dot = room.agent("dot");
    let for_worker = json!({"title": "T", "instructions": "I", "assigned_to": "helper"});
    assert_says(&dot.refused("invalid_argument", "submit_task", for_worker).await, "Valid: blog, shop, none");
    assert_eq!(dot.submit_with("ops", "For a chat", json!({})).await["project"], Value::Null);
    assert_eq!(dot.submit_with("helper", "Loose", json!({"project": "none"})).await["project"], Value::Null);
    let first = dot.submit_with("helper", "First", json!({"project": "Blog"})).await.id();
    assert_eq!(dot.submit_with("helper", "Next", json!({"depends_on": [first]})).await["project"], "blog");

    let create = "create --to helper --title Here --instructions I";
    assert_eq!(site.cli_in("root/src", create).await["project"], "shop");
    assert_eq!(site.cli_in("root", &format!("{create} --depends-on {first}")).await["project"], "blog");
    site.cli_in("blog", "schedule add daily --cron @daily --to helper --title Daily --instructions I").await;
    assert_eq!(room.cli("schedule run daily").await["project"], "blog");

    let steps = json!([{"key": "a", "title": "A", "instructions": "I", "assigned_to": "helper"}]);
    dot.refused("invalid_argument", "submit_plan", json!({"title": "P", "steps": steps})).await;
    dot.call("submit_plan", json!({"title": "P", "steps": steps, "project": "shop"})).await;
    assert_eq!(room.cli("list --project shop").await.each("title"), ["A", "P", "Here"]);
    assert_eq!(dot.call("list_tasks", json!({"project": "none"})).await.each("title"), ["Loose", "For a chat"]);
}
