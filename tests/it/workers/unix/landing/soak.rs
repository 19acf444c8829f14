//! Many landings, beside the owner's own commits, while the room and the project's worker are killed.

use std::time::Duration;

use nix::{sys::signal, unistd::Pid};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::*;

const TASKS: usize = 100;
const AT_ONCE: usize = 5;

/// Two files with the same number pass alone and fail together, so only a check of the merged tree keeps them apart.
const NO_TWINS: &str = "test -z \"$(ls | sed -n 's/^[a-z]*-//p' | sort | uniq -d)\"";

fn spawn_project_worker(site: &Site) -> Running {
    let mut command = site.room.command("project run shop");
    site.equip(command.env("BRIDGE_URL", site.room.url("")).env_remove("BRIDGE_DATABASE_URL"));
    site.spawn(&mut command)
}

/// Like a person, it tries again when git says that something is locked.
async fn commit_as_owner(site: &Site, file: &str) {
    let commit = format!("git add {file} && git commit -qm 'Own {file}' {file}");
    site.sh(&format!("touch {file}; for _ in $(seq 200); do {commit} && exit; sleep 0.05; done; exit 1")).await;
}

#[tokio::test]
async fn every_landing_passes_the_check_and_happens_once_and_no_commit_of_the_owners_is_lost() {
    let mut random = StdRng::seed_from_u64(24);
    let mut site = Site::new().await;
    site.write("root/check.sh", NO_TWINS);
    site.sh("git add . && git commit -qm Check && git clone -q . ../chat && git remote add chat ../chat").await;
    site.room.kill().await;
    site.owners("project add shop --root root --check 'sh check.sh'").await.success();
    site.revive_with_projects("--no-workers").await;
    let mut worker = spawn_project_worker(&site);
    let (mut landed, mut owns, mut twins) = (Vec::new(), 0, Vec::new());

    for batch in (0..TASKS).step_by(AT_ONCE) {
        let mut files: Vec<String> = (batch..batch + AT_ONCE).map(|number| format!("work-{number}")).collect();
        let has_twin = random.random_ratio(1, 4);
        files.extend(has_twin.then(|| format!("twin-{batch}")));
        let mut tasks = Vec::new();
        for file in &files {
            let commit =
                format!("cd ../chat && git switch -qc {file} main && touch {file} && git add . && git commit -qm Work");
            tasks.push(site.report_commit(&site.said_by(&format!("{commit} && git rev-parse HEAD")).await).await);
        }
        for task in &tasks {
            site.until_status(task, "approval_required").await;
        }
        site.room.cli(&format!("approve {}", tasks.join(" "))).await;
        twins.extend(tasks.pop_if(|_| has_twin));
        for _ in 0..3 {
            tokio::time::sleep(Duration::from_millis(random.random_range(0..400))).await;
            match random.random_range(0..10) {
                0 => {
                    site.room.kill().await;
                    site.revive_with_projects("--no-workers").await;
                }
                1..5 => {
                    signal::kill(Pid::from_raw(worker.id()), signal::SIGKILL).unwrap();
                    worker.exit().await;
                    worker = spawn_project_worker(&site);
                }
                _ => {
                    owns += 1;
                    commit_as_owner(&site, &format!("own{owns}")).await;
                }
            }
        }
        for task in &tasks {
            site.until_landing(task, "landed").await;
        }
        landed.extend(tasks);
    }

    for twin in &twins {
        assert_eq!(site.until_landing(twin, "blocked").await["check"]["status"], "failed");
    }
    let log = site.said_by("git log --format='%H %s %(trailers:key=Agent-Bridge-Task,valueonly,separator=%x20)'").await;
    for task in &landed {
        let commits: Vec<&str> = log.lines().filter(|line| line.contains(task)).collect();
        let [line] = commits[..] else { panic!("{task} landed {} times", commits.len()) };
        assert_eq!(site.room.owner().task(task).await["landing"]["commit"], line[..40]);
    }
    assert_eq!((log.matches(" Own ").count(), log.lines().count()), (owns, 2 + owns + TASKS));
    let every_tree = "git rev-list HEAD | while read commit; do git ls-tree --name-only $commit | sed -n 's/^[a-z]*-//p' | sort | uniq -d; done";
    assert_eq!(
        site.said_by(&format!("{every_tree}; git status --porcelain; ls work-* | wc -l")).await,
        TASKS.to_string()
    );
    assert!(!twins.is_empty() && owns > 10);
    site.assert_is_sound().await;
}
