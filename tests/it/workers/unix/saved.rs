//! One start: `serve` runs the saved workers.

use super::*;

#[tokio::test]
async fn after_a_kill_serve_alone_gets_the_scheduled_task_done() {
    let mut site = Site::around(Room::start_with("--no-workers").await).await;
    site.script("echo Done");
    for name in ["second", "broken"] {
        site.room.cli(&format!("agent add {name} --provider test --worker")).await;
    }
    for name in ["helper", "second"] {
        site.room
            .cli(&format!("worker {name} --root root {OUT} --isolate --save --backend command -- ./program"))
            .await;
    }
    site.write("home/workers/broken.toml", "backend = 'command'\nrooot = '.'");
    site.room.cli("schedule add daily --cron '0 8 * * *' --to second --title Check --instructions Look").await;

    site.room.kill().await;
    site.room.advance("1day");

    let mut serve = site.room.command("serve --port 0");
    site.equip(&mut serve);
    site.room.launch(&mut serve).await;
    eventually("the scheduled task", async || site.room.cli("list").await.each("status") == ["completed"]).await;
    site.until_readiness("ready").await;
    let saved = site.room.cli("status").await["saved_workers"].take();
    assert_says(saved.find("name", "broken").text("problem"), "rooot");
    assert_says(&site.read("home/logs/worker-second.log"), "reported");

    site.room.server().signal(nix::sys::signal::SIGTERM);
    assert!(site.room.server().exit().await.success());
    assert_eq!(site.room.cli("agent list").await.find("name", "helper")["readiness"], "offline");
    site.revive_room_with("--no-workers").await;
    let mut by_hand = site.room.command("worker helper");
    site.equip(&mut by_hand);
    let _worker = site.spawn(&mut by_hand);
    assert_eq!(site.consult(json!({"question": "There?", "to": "helper"})).await["result"], "Done");
    site.room.cli("worker broken --forget").await;
    assert_eq!(site.room.cli("status").await["saved_workers"].each("name"), ["helper", "second"]);
}

#[tokio::test]
async fn a_change_to_a_saved_worker_waits_for_its_job() {
    let mut site = Site::around(Room::start_with("--no-workers").await).await;
    site.script(r#"[ $n = 2 ] || hold; echo "$@""#);
    let save = async |site: &Site, word| {
        site.room.cli(&format!("worker helper --root root {OUT} --save --backend command -- ./program {word}")).await
    };
    save(&site, "old").await;
    site.room.kill().await;
    let mut serve = site.room.command("serve --port 0");
    site.equip(&mut serve);
    site.room.launch(&mut serve).await;
    let first = site.submit("write").await;
    site.until_exists("out/held").await;
    save(&site, "new").await;
    let log = async || site.read("home/logs/worker-helper.log");
    eventually("the change to be seen", async || log().await.contains("once its jobs have")).await;
    let second = site.submit("write").await;
    site.write("out/go", "");
    assert_eq!(site.outcome(&first).await["result"], "old");
    assert_eq!(site.outcome(&second).await["result"], "new");

    site.write("home/workers/helper.toml", "backend = 'command'\ncommand = ['true']");
    assert_says(&site.room.run("worker helper").await.failure(1), "names no `root`");
}

#[tokio::test]
async fn an_option_that_is_given_replaces_only_itself_among_the_saved_ones() {
    let site = Site::new().await;
    // The room's own `serve` would run a worker that is saved in its home.
    site.write("other/.env", &site.room.env_file());
    let worker = |flags: &str| format!("worker helper --home other {flags}");
    site.script("hold");
    let saved = site.room.cli(&worker(&format!("--save --root root {OUT} --backend command -- ./program"))).await;
    let before = fs::read_to_string(saved.text("file")).unwrap();

    let mut by_hand = site.room.command(&worker("--timeout 1s"));
    site.equip(by_hand.env("BRIDGE_URL", site.room.url("")));
    let _worker = site.spawn(&mut by_hand);
    assert_fails(&site.job("read_only").await, "timeout");

    site.room.cli(&worker("--timeout 2h --save")).await;
    assert_eq!(fs::read_to_string(saved.text("file")).unwrap().replace("timeout = \"2h\"\n", ""), before);
}
