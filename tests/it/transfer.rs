//! Backup, export and import.

use std::{collections::BTreeSet, fs};

use sha2::{Digest, Sha256};

use crate::harness::*;

const AWKWARD: &str = "@dot \"quotes\", 'more', \\u0000, {\"a\": [1]},\r\n\ttabs, e\u{301} 日本語 🎉";

/// Starts a room with a row in every table, and gives its topic.
async fn furnished(room: Room) -> (Room, String) {
    let room = room.started_with(&format!("--public-url {PUBLIC}")).await;
    let ops = room.agent("ops");
    let topic = ops.open("Moving house").await;
    ops.call("post_comment", json!({"topic_id": topic, "body": AWKWARD, "idempotency_key": "once"})).await;
    ops.say(&topic, "007").await;
    room.cli(&format!("redact comment {}", ops.say(&topic, "A slip").await.id())).await;
    ops.checkpoint("ops", "Packed").await;
    let task = room.held_by("ops", "ops", "Carry boxes").await;
    room.owner().submit_with("growth", "Unpack", json!({"depends_on": [task]})).await;
    // More than one batch of rows.
    ops.report(&task, &"Boxes and more boxes. ".repeat(30_000)).await;
    room.cli("agent revoke content").await;
    room.set_password(PASSWORD).await;
    room.connector().await.sign_in("dot").await;
    let program = std::path::absolute(env!("CARGO_BIN_EXE_agent-bridge")).unwrap();
    room.cli(&format!(r#"notify add --command '"{}" --version'"#, program.display())).await;
    (room, topic)
}

async fn export(room: &Room) -> String {
    room.cli("export room.jsonl --force").await;
    fs::read_to_string(room.path("room.jsonl")).unwrap()
}

async fn import(room: &Room, export: &str) -> Run {
    fs::write(room.path("given.jsonl"), export).unwrap();
    room.run("import given.jsonl").await
}

fn lines(export: &str) -> Vec<Value> {
    export.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The rows of an export, in no order.
fn rows(export: &str) -> BTreeSet<&str> {
    export.lines().filter(|line| line.starts_with(r#"{"table""#)).collect()
}

async fn assert_moves(from: Room, mut to: Room) {
    let (mut from, topic) = furnished(from).await;
    let cursor = from.agent("dot").cursor().await;
    from.agent("ops").say(&topic, "Last call, @dot").await;
    let view = async |room: &Room| {
        let dot = room.agent("dot");
        let thread = dot.call("get_topic", json!({"topic_id": topic})).await;
        let retry = json!({"topic_id": topic, "body": AWKWARD, "idempotency_key": "once"});
        let retried = room.agent("ops").call("post_comment", retry).await;
        let news = dot.news(&cursor).await;
        let found = dot.search("house").await;
        assert_eq!((news.items().len(), found.items().len()), (1, 1));
        [thread, retried, news, found, room.owner().inbox().await, room.cli("list").await, room.cli("audit head").await]
    };
    let before = view(&from).await;
    from.kill().await;
    let exported = export(&from).await;

    to.copy_tokens(&from);
    assert_eq!(import(&to, &exported).await.json()["events"], from.head().await);

    assert!(rows(&export(&to).await) == rows(&exported), "the rows changed on the way");
    to.serve().await;
    assert_eq!(view(&to).await, before);
    assert_eq!(to.agent("ops").say(&topic, "Arrived").await["id"], 5);
    assert!(to.database().execute("DELETE FROM comments").await.is_err());
    to.assert_verifies().await;
}

#[tokio::test]
async fn a_room_moves_from_sqlite_to_sqlite() {
    assert_moves(Room::sqlite(), Room::sqlite()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run under scripts/with-postgres"]
async fn a_room_moves_from_sqlite_to_postgresql() {
    assert_moves(Room::sqlite(), Room::postgres()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run under scripts/with-postgres"]
async fn a_room_moves_from_postgresql_to_sqlite() {
    assert_moves(Room::postgres(), Room::sqlite()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run under scripts/with-postgres"]
async fn a_room_moves_from_postgresql_to_postgresql() {
    assert_moves(Room::postgres(), Room::postgres()).await;
}

#[tokio::test]
async fn an_export_covers_every_table_and_holds_no_token() {
    let (room, topic) = furnished(Room::empty()).await;
    room.agent("ops").call("attach_file", json!({"topic_id": topic, "name": "a.txt", "text": "A"})).await;
    room.cli("schedule add daily --cron '0 8 * * *' --to ops --title T --instructions I").await;
    room.cli("agent add night --provider test --worker").await;
    let night = room.agent("night");
    let first = room.owner().submit("night", "First").await;
    let claim = night.claim(&first).await;
    let piece =
        json!({"task_id": first, "stream": "s", "position": 0, "text": "Ran\n", "activity": "", "is_steerable": false});
    night.call("append_log", json!({"protocol": 5, "request": piece.to_string()})).await;
    night
        .call("report_run", json!({"task_id": first, "claim_id": claim["claim_id"], "run": "{}", "text": "Done"}))
        .await;
    room.cli(&format!("approve {first}")).await;
    night.claim(&room.owner().submit_with("night", "Second", json!({"depends_on": [first]})).await.id()).await;
    let init =
        "git init -q shop && git -C shop -c user.name=T -c user.email=t@example.invalid commit --allow-empty -m A";
    for line in init.split(" && ") {
        let mut git = tokio::process::Command::new("git");
        Run::of(git.args(line.split(' ').skip(1)).current_dir(room.path("")), "").await.success();
    }
    let mut add = room.command("project add shop --root shop");
    Run::of(add.env("PATH", std::env::var_os("PATH").unwrap()), "").await.success();
    let exported = export(&room).await;
    let lines = lines(&exported);
    lines[0].assert_has(json!({"format": "agent-bridge-export", "version": 3, "rows": lines.len() - 2}));
    let rebuilt = ["activities", "courier", "looks", "room_format", "scrubs", "search", "search_position", "sign_ins"];
    let covered = lines.iter().filter_map(|line| line["table"].as_str()).chain(rebuilt).map(String::from);
    assert_eq!(BTreeSet::from_iter(covered), BTreeSet::from_iter(room.database().tables().await));
    assert!(!exported.contains(&room.token("ops")) && !exported.contains("correct horse"));
}

/// Gives an edited export the checksum that fits it.
fn resealed(export: &str) -> String {
    let (body, _) = export.trim_end().rsplit_once('\n').unwrap();
    format!("{body}\n{}\n", json!({"sha256": hex::encode(Sha256::digest(body.replace('\n', "")))}))
}

#[tokio::test]
async fn a_cut_off_or_edited_export_changes_nothing() {
    let whole = export(&furnished(Room::empty()).await.0).await;
    let without = |text: &str| whole.split_inclusive('\n').filter(|line| !line.contains(text)).collect::<String>();
    let room = Room::empty();
    room.run("setup").await.success();
    let before = export(&room).await;
    for (damaged, cause) in [
        (String::new(), "not written by"),
        (whole.replacen(r#""version":3"#, r#""version":999"#, 1), "newer"),
        (whole[..whole.floor_char_boundary(whole.len() / 2)].to_owned(), "cannot be read"),
        (without(r#"{"sha256""#), "last line is missing"),
        (without(r#""table":"inbox""#), "checksum"),
        (whole.replace(r#""revoked":1"#, r#""revoked":0"#), "checksum"),
        (whole.repeat(2), "goes on"),
        (resealed(&whole.replace("Packed", "Forged")), "does not verify"),
        (resealed(&without(r#""table":"comments""#)), "does not verify"),
        (resealed(&whole.replace(r#""table":"inbox""#, r#""table":"outbox""#)), "do not fit"),
    ] {
        assert_says(&import(&room, &damaged).await.failure(1), cause);
        assert_eq!(export(&room).await, before, "{cause}");
    }
    import(&room, &whole.replace('\n', "\r\n")).await.success();
    assert_eq!(room.cli("topic list").await.each("title"), ["Moving house"]);
}

#[tokio::test]
async fn a_room_with_content_is_never_replaced() {
    let source = Room::empty();
    source.run("setup").await.success();
    let exported = export(&source).await;
    for content in [
        "topic open --title Mine",
        "create --to ops --title Mine --instructions Work",
        "checkpoint save --role ops --summary Mine --next-action Rest",
    ] {
        let room = Room::empty();
        room.run("setup").await.success();
        room.cli(content).await;
        let before = export(&room).await;
        assert_says(&import(&room, &exported).await.failure(1), "not empty");
        assert_eq!(export(&room).await, before);
    }
}

/// Runs `command` in the midst of writes, and gives those acknowledged before it began.
async fn under_load(room: &Room, command: &str) -> Vec<String> {
    let load = Load::new(room).await;
    let copying = async {
        load.progress(60).await;
        let acknowledged = load.acknowledged();
        room.cli(command).await;
        load.progress(10).await;
        acknowledged
    };
    tokio::select! {
        () = load.run(room) => panic!("{command} stopped the writers"),
        acknowledged = copying => acknowledged,
    }
}

#[tokio::test]
async fn a_backup_of_a_running_room_restores() {
    let room = Room::sqlite().started().await;
    let mut restored = Room::sqlite();
    let acknowledged = under_load(&room, "backup copy.sqlite").await;
    restored.copy_tokens(&room);
    fs::copy(room.path("copy.sqlite"), restored.home().join("bridge.sqlite")).unwrap();
    restored.serve().await;
    restored.assert_keeps(&acknowledged).await;
    restored.agent("dot").open("Restored").await;
    assert_eq!(restored.agent("dot").search("load").await.each("kind"), ["topic"]);
}

#[tokio::test]
async fn an_export_of_a_running_room_is_of_one_moment() {
    let room = Room::start().await;
    let restored = Room::empty();
    let acknowledged = under_load(&room, "export room.jsonl").await;
    import(&restored, &fs::read_to_string(room.path("room.jsonl")).unwrap()).await.success();
    restored.assert_keeps(&acknowledged).await;
}

#[cfg(unix)]
#[tokio::test]
async fn a_copy_is_private_and_replaces_a_file_only_when_asked_and_whole() {
    use std::os::unix::fs::PermissionsExt;

    let (room, _) = furnished(Room::sqlite()).await;
    for command in ["backup", "export"] {
        fs::create_dir(room.path(command)).unwrap();
        let file = room.path(command).join("copy");
        let forced = format!("{command} {command}/copy --force");
        fs::write(&file, "Precious").unwrap();
        assert_says(&room.run(&format!("{command} {command}/copy")).await.failure(1), "--force");
        assert_says(&Run::of(&mut room.command_with_space("200", &forced), "").await.failure(1), "cannot write");
        assert_eq!(fs::read_to_string(&file).unwrap(), "Precious");
        assert_eq!(fs::read_dir(room.path(command)).unwrap().count(), 1, "{command} left a file behind");
        for own in ["bridge.sqlite", "bridge.sqlite-wal", ".env"] {
            assert_says(&room.run(&format!("{command} home/{own} --force")).await.failure(1), "own file");
        }
        assert_says(&room.run(&format!("{command} -")).await.failure(1), "Name a file");
        room.cli(&forced).await;
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o077, 0);
    }
    assert_says(&room.run("import backup/copy").await.failure(1), "to restore a backup");
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run under scripts/with-postgres"]
async fn backup_on_postgresql_points_to_export() {
    let room = Room::postgres();
    room.run("setup").await.success();
    assert_says(&room.run("backup copy").await.failure(1), "export");
    assert!(!room.path("copy").exists());
}

#[tokio::test]
async fn an_export_with_a_row_that_cannot_be_read_is_refused_whole() {
    let whole = lines(&export(&furnished(Room::empty()).await.0).await);
    for (table, column) in [("identities", "auto_approve"), ("identities", "last_seen"), ("topics", "members")] {
        let mut edited = whole.clone();
        edited.iter_mut().find(|line| line["table"] == table).unwrap()["row"][column] = json!("[[");
        let edited = resealed(&edited.iter().map(|line| format!("{line}\n")).collect::<String>());
        let run = import(&Room::empty(), &edited).await;
        assert_says(&run.stderr, &format!("a row of {table} was altered. Nothing was imported"));
    }
}

#[tokio::test]
async fn an_export_with_any_value_in_any_field_is_refused_or_opens() {
    use rand::{RngExt, SeedableRng};

    let source = Room::start().await;
    let task = source.held_by("ops", "ops", "Carry boxes").await;
    source.agent("ops").checkpoint("ops", "Packed").await;
    source.agent("ops").report(&task, "Done").await;
    let whole = lines(&export(&source).await);
    let values = json!([null, -1, i64::MAX, 0.5, "", "{}", "[[", "é\0", [1], {"a": 1}, true]);
    let mut random = rand::rngs::StdRng::seed_from_u64(3);
    for _ in 0..60 {
        let mut edited = whole.clone();
        let row = edited[random.random_range(1..whole.len() - 1)]["row"].as_object_mut().unwrap();
        let field = random.random_range(0..row.len());
        *row.values_mut().nth(field).unwrap() = values[random.random_range(0..values.items().len())].clone();
        println!("Importing {row:?}");
        let room = Room::sqlite();
        let run = import(&room, &resealed(&edited.iter().map(|line| format!("{line}\n")).collect::<String>())).await;
        if run.stderr.contains("Nothing was imported") {
            run.failure(1);
        } else {
            run.success();
            assert_eq!(room.cli("list").await.items().len(), 1);
        }
    }
}
