//! An upgrade happens whole or not at all, and servers that it leaves behind stop writing.

use std::{fs, path::PathBuf};

use sqlx::Connection;

use super::{Frozen, Source};
use crate::harness::*;

async fn format_of(database: &Database) -> String {
    database.texts("SELECT CAST(version AS TEXT) FROM room_format").await.concat()
}

fn copies(room: &Room) -> Vec<PathBuf> {
    let files = fs::read_dir(room.home()).unwrap().map(|file| file.unwrap().path());
    files.filter(|path| path.to_str().unwrap().contains(".format-")).collect()
}

async fn assert_untouched(room: &Room) {
    assert_eq!(format_of(&room.database()).await, "1");
    assert!(room.database().execute("SELECT texts FROM events").await.is_err());
}

#[tokio::test]
async fn a_sqlite_room_is_copied_first_and_a_redaction_deletes_the_copy() {
    let Frozen { room, facts, .. } = &Frozen::place(Room::sqlite(), Source::Database(1)).await;
    let told = room.run("status").await.stderr;
    let [copy] = &copies(room)[..] else { panic!("not one copy: {:?}", copies(room)) };
    let name = copy.to_str().unwrap();
    assert_says(&told, name);
    let before = Database::Sqlite(copy.clone());
    assert_eq!(format_of(&before).await, "1");
    assert_eq!(before.texts("SELECT hash FROM head").await, [facts.text("head")]);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::PermissionsExt::mode(&copy.metadata().unwrap().permissions()) & 0o077, 0);
    assert_eq!(room.run("status").await.stderr, "");

    let owners_backup = PathBuf::from(format!("{name}.keep"));
    fs::copy(copy, &owners_backup).unwrap();
    let redacted = room.run("redact comment 4").await;
    assert_says(&redacted.stderr, &format!("deleted {name}"));
    assert_eq!(redacted.json()["deleted_files"], json!([name]));
    assert_eq!(copies(room), [owners_backup]);
}

#[tokio::test]
async fn text_that_the_release_left_in_free_space_goes_with_the_upgrade() {
    let Frozen { room, .. } = &Frozen::place(Room::sqlite(), Source::Database(1)).await;
    let leave = "CREATE TABLE gone (text); INSERT INTO gone VALUES ('zqxjkvslip'); DROP TABLE gone";
    room.database().execute(leave).await.unwrap();
    assert!(room.database().holds("zqxjkvslip"));
    room.cli("status").await;
    assert!(!room.database().holds("zqxjkvslip"));
}

#[cfg(unix)]
#[tokio::test]
async fn without_space_for_the_copy_nothing_is_upgraded() {
    let Frozen { room, .. } = &Frozen::place(Room::sqlite(), Source::Database(1)).await;
    let refusal = Run::of(&mut room.command_with_space("200", "status"), "").await.failure(1);
    assert_says(&refusal, "must be copied before its upgrade");
    assert_untouched(room).await;
    assert_eq!(copies(room), [] as [PathBuf; 0]);
}

#[tokio::test]
async fn a_failure_in_the_last_step_undoes_the_whole_upgrade() {
    let frozen = Frozen::place(Room::empty(), Source::Database(1)).await;
    let database = frozen.room.database();
    let (obstruct, clear) = match database {
        Database::Sqlite(_) => {
            ("CREATE TRIGGER no BEFORE UPDATE ON tasks BEGIN SELECT RAISE(ABORT, 'no'); END", "DROP TRIGGER no")
        }
        Database::Postgres(_) => {
            ("CREATE TRIGGER no BEFORE UPDATE ON tasks EXECUTE FUNCTION refuse_change()", "DROP TRIGGER no ON tasks")
        }
    };
    database.execute(obstruct).await.unwrap();
    assert_says(&frozen.room.run("status").await.failure(1), "cannot open");
    assert_untouched(&frozen.room).await;
    database.execute(clear).await.unwrap();
    frozen.assert_reaches_old_head().await;
}

#[tokio::test]
async fn an_upgrade_that_is_killed_starts_over() {
    let frozen = Frozen::place(Room::sqlite(), Source::Database(1)).await;
    let room = &frozen.room;
    let hang = "CREATE VIEW endless AS WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n;
                CREATE TRIGGER hang BEFORE UPDATE ON tasks BEGIN SELECT COUNT(*) FROM endless; END";
    room.database().execute(hang).await.unwrap();
    let mut upgrading = room.command("status").spawn().unwrap();
    eventually("the copy", async || copies(room).iter().any(|copy| !copy.to_str().unwrap().ends_with("partial"))).await;
    upgrading.kill().await.unwrap();

    assert_untouched(room).await;
    room.database().execute("DROP TRIGGER hang; DROP VIEW endless").await.unwrap();
    frozen.assert_reaches_old_head().await;
    assert_eq!(copies(room).len(), 1);
}

#[tokio::test]
async fn of_processes_that_start_at_once_one_upgrades_and_all_work() {
    let frozen = Frozen::place(Room::empty(), Source::Database(1)).await;
    let room = &frozen.room;
    let lock = room.database().lock().await;
    let commands = futures_util::future::join_all((0..4).map(|_| room.run("topic open --title Together")));
    let (runs, _) = tokio::join!(commands, lock.close());
    assert_eq!(
        runs.iter().filter(|run| run.stderr.contains("upgrading the room from format 1")).count(),
        1,
        "{runs:?}"
    );
    for run in runs {
        run.success();
    }
    assert_eq!(room.head().await, 129 + 4);
    frozen.assert_reaches_old_head().await;
}

#[tokio::test]
async fn the_commits_of_the_release_fail_after_the_upgrade() {
    let Frozen { room, .. } = &Frozen::place(Room::empty(), Source::Database(1)).await;
    // Every commit of the release ends so, also one that has no event.
    let commit = "UPDATE head SET seq = seq, hash = hash, directory = directory";
    room.database().execute(commit).await.unwrap();
    room.cli("status").await;
    assert_says(&room.database().execute(commit).await.unwrap_err().to_string(), "upgrade agent-bridge");
}

#[tokio::test]
async fn a_server_stops_writing_once_the_room_has_a_newer_format() {
    let room = Room::start().await;
    let dot = room.agent("dot");
    dot.open("Before").await;
    room.database().execute("UPDATE room_format SET version = version + 1").await.unwrap();
    assert_says(&dot.refused("busy", "open_topic", json!({"title": "After"})).await, "upgrade agent-bridge");
    assert_eq!(room.database().texts("SELECT title FROM topics").await, ["Before"]);
    assert_eq!(room.stranger().get("/health").await.status, 503);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run under scripts/with-postgres"]
async fn both_engines_have_the_same_columns() {
    let sqlite = Room::sqlite();
    let postgres = Room::postgres();
    sqlite.cli("setup").await;
    postgres.cli("setup").await;
    let in_sqlite = "SELECT t.name || '.' || c.name FROM pragma_table_list t, pragma_table_info(t.name) c
                     WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' ORDER BY 1";
    let in_postgres = "SELECT concat(table_name, '.', column_name) FROM information_schema.columns
                       WHERE table_schema = 'public' AND table_name <> 'search' ORDER BY 1";
    assert_eq!(sqlite.database().texts(in_sqlite).await, postgres.database().texts(in_postgres).await);
}
