//! Many tasks through workers that run out of quota and die, in a room that restarts.

use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::*;

const TASKS: usize = 200;
const WORKERS: [&str; 3] = ["a", "b", "c"];

/// Logs a fault if the task runs elsewhere too, or is started over though it has changed a file.
const JOB: &str = r#"
prompt="$OUT/$NAME.prompt"
task=$(sed -n 's/^Number \([0-9]*\).*/\1/p' "$prompt" | head -n 1)
exec 9>"$OUT/lock.$task"
flock -n 9 || echo "$task runs twice" >>"$OUT/faults"
if [ -e "$OUT/begun.$task" ] && ! grep -q 'Already under way' "$prompt"; then echo "$task replayed" >>"$OUT/faults"; fi
echo "$NAME" >"file.$task"
touch "$OUT/begun.$task"
if rm "$OUT/quota.$task" 2>/dev/null; then echo 'Error: usage limit reached. Try again in 1 minute.' >&2; exit 1; fi
echo Done
"#;

#[tokio::test]
async fn every_task_ends_once_or_reaches_the_owner() {
    let mut random = StdRng::seed_from_u64(7);
    let mut site = Site::around(Room::start_with("--lease 1000h").await).await;
    let mut workers = Vec::new();
    let flags = |name: &str| format!("--root {name}");
    for name in WORKERS {
        site.sh(&format!("git clone -q . ../{name}")).await;
        workers
            .push(site.hire(name, "--covers ops --cover-after 0s", &flags(name), &format!("NAME={name}{JOB}")).await);
    }
    let owner = site.room.owner();
    let counts = async || owner.call("bridge_status", json!({})).await["tasks"].take();
    for number in 0..TASKS {
        if random.random_ratio(1, 8) {
            site.write(&format!("out/quota.{number}"), "");
        }
        let terms = json!({"instructions": format!("Number {number}"), "requires_completion_approval": false});
        owner.submit_with("ops", "Soak", terms).await;
        let victim = random.random_range(0..WORKERS.len());
        if random.random_ratio(1, 40) {
            kill(workers.remove(victim)).await;
            workers.insert(victim, site.start_hired(WORKERS[victim], &flags(WORKERS[victim])));
        } else if random.random_ratio(1, 50) {
            site.room.kill().await;
            site.revive_room_with("--lease 1000h").await;
        }
        let is_keeping_up = async || counts().await["queued"].as_u64() <= Some(4);
        eventually("the queue to shrink", async || {
            site.room.advance("30s");
            is_keeping_up().await
        })
        .await;
    }
    eventually("the last tasks", async || {
        site.room.advance("2m");
        // One reading for both, since a task that is handed back between two would be in neither.
        let tasks = counts().await;
        tasks["queued"] == 0 && tasks["claimed"] == 0
    })
    .await;
    assert_eq!(fs::read_to_string(site.path("out/faults")).unwrap_or_default(), "");
    let tasks = counts().await;
    let completed = tasks["completed"].as_u64().unwrap() as usize;
    assert_eq!(completed + owner.inbox().await.items().len(), TASKS, "{tasks}");
    assert!(completed > TASKS * 9 / 10, "{completed}");
    site.room.assert_verifies().await;
}
