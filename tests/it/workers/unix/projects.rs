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

#[tokio::test]
async fn one_worker_does_jobs_of_two_projects_at_once_and_no_work_crosses() {
    let site = Site::with_two_projects().await;
    site.room.cli("project set blog --prepare 'touch prepared'").await;
    site.sh("git switch -qc experiment && git rm -q notes.txt && git commit -qm Away").await;
    let _worker = site.hire_obedient("both", "", "--project all --jobs 2").await;
    let meet = |own: &str, other: &str| {
        format!(
            r#"touch "$OUT/{own}.in"; until [ -e "$OUT/{other}.in" ]; do sleep 0.05; done; ls >"$OUT/{own}.saw"; touch {own}"#
        )
    };
    let shop = site.order_with("both", &meet("a", "b"), json!({"project": "shop"})).await;
    site.until_exists("out/a.in").await;
    assert_says(&site.read("out/both.prompt"), "Prices are in cents.");
    let blog = site.order_with("both", &meet("b", "a"), json!({"project": "blog"})).await;
    let after = site.order_with("both", "ls >seen", json!({"project": "blog", "depends_on": [shop, blog]})).await;
    assert_says(&site.outcome(&after).await["run"]["left_out"].to_string(), "in another repository");
    assert_eq!([site.read("out/a.saw"), site.read("out/b.saw")], ["notes.txt\nsrc\n", "blog.txt\nprepared\n"]);

    assert_says(&site.apply(&shop, "blog").await.failure(1), "for the project shop");
    site.owners(&format!("apply {after}")).await.success();
    assert_eq!(site.read("blog/seen"), "b\nblog.txt\nprepared\nseen\n");
    assert_eq!(site.room.cli("status").await["agents"].find("name", "both")["projects"], json!(["blog", "shop"]));

    let loose = |mode: &str| json!({"project": "none", "mode": mode});
    assert_fails(&site.outcome(&site.order_with("both", "true", loose("write")).await).await, "wrong_project");
    assert_eq!(site.outcome(&site.order_with("both", "true", loose("read_only")).await).await["status"], "completed");
}

#[tokio::test]
async fn a_worker_with_a_root_serves_the_project_that_its_clone_is() {
    let site = Site::with_two_projects().await;
    site.sh("git clone -q . ../clone").await;
    let _cover = site.hire_obedient("cover", "--covers ops --cover-after 0s", "--root clone").await;
    site.until_ready("cover").await;
    let elsewhere = site.order_with("ops", "true", json!({"project": "blog"})).await;
    assert_eq!(site.outcome(&site.order("cover", "true", &[]).await).await["project"], "shop");
    assert_says(site.room.owner().task(&elsewhere).await.text("waiting_for"), "cover does not serve the project blog");
    let named = site.order_with("cover", "true", json!({"project": "blog"})).await;
    assert_fails(&site.outcome(&named).await, "wrong_project");
    assert_says(&site.room.run("doctor").await.stdout, "serves shop, in ");
    assert_lacks(&site.room.agent("dot").call("bridge_status", json!({})).await.to_string(), "clone");
}

#[tokio::test]
async fn the_root_of_a_worker_that_has_never_run_outweighs_the_only_project() {
    let site = Site::new().await;
    site.repository("blog").await;
    site.room.cli("project add blog --root blog").await;
    let task = site.order("helper", "test -e notes.txt || exit 1", &[]).await;
    let _worker = site.obedient("");
    site.outcome(&task).await.assert_has(json!({"status": "completed", "project": null}));
}

#[tokio::test]
async fn without_projects_work_stays_with_the_cover_in_whose_repository_it_began() {
    let site = Site::new().await;
    site.repository("blog").await;
    let terms = "--covers ops --cover-after 0s";
    let _shop = site.hire_obedient("shop", terms, "--root root").await;
    let first = site.outcome(&site.order("ops", "touch first", &[]).await).await.id();
    site.room.cli("agent pause shop").await;
    let _blog = site.hire_obedient("blog", terms, "--root blog").await;
    let second = site.order("ops", "cp first second", &[&first]).await;
    // It has passed the second by, once it has taken a later one.
    site.outcome(&site.order("ops", "true", &[]).await).await;
    site.room.cli("agent resume shop").await;
    assert_eq!(site.outcome(&second).await["claimed_by"], "shop");
    assert_says(&site.apply(&second, "blog").await.failure(1), "another repository");
}

#[tokio::test]
async fn saving_a_worker_over_one_with_another_root_says_so() {
    let site = Site::around(Room::start_with("--no-workers").await).await;
    site.repository("blog").await;
    let save =
        async |place: &str| site.room.run(&format!("worker helper {place} --save --backend command -- true")).await;
    assert_eq!(save("--root root").await.stderr, "");
    assert_eq!(save("--root root/.").await.stderr, "");
    assert_says(&save("--root blog").await.stderr, "root.\nTo serve both");
    assert_says(&save("--project shop").await.failure(1), "no folder for the project shop");
    assert_says(&save("--project all").await.stderr, "now works in all projects");
}

#[tokio::test]
async fn a_home_on_another_machine_holds_only_the_projects_folder() {
    let site = Site::with_two_projects().await;
    site.sh("git clone -q . ../clone").await;
    site.script("touch made; echo Done");
    let far = |line: &str| {
        let mut command = site.room.command(line);
        command
            .env("BRIDGE_HOME", site.path("far"))
            .env("BRIDGE_URL", site.room.url(""))
            .env_remove("BRIDGE_DATABASE_URL");
        site.equip(command.env("BRIDGE_HELPER_TOKEN", site.room.token("helper")));
        command
    };
    Run::of(&mut far("project add shop --root clone"), "").await.success();
    let _worker = site.spawn(&mut far(&format!("worker helper --project all {OUT} --backend command -- ./program")));
    let task = site.outcome(&site.order_with("helper", "true", json!({"project": "shop"})).await).await;
    site.sh(&format!("git -C ../clone show {}:made", task["run"].text("branch"))).await;
}
