//! What a release stored opens whole, as a database and as an export. A README describes each frozen room.

#[cfg(unix)]
mod journal;
#[cfg(unix)]
mod machine;
mod upgrade;

use std::{fs, path::PathBuf};

use crate::harness::*;

/// Each has the number of its format.
#[derive(Clone, Copy, Debug)]
enum Source {
    Database(u8),
    Export(u8),
}

const SOURCES: [Source; 4] = [Source::Database(1), Source::Export(1), Source::Database(2), Source::Export(2)];

impl Source {
    fn file(self, name: &str) -> PathBuf {
        let (Self::Database(format) | Self::Export(format)) = self;
        PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(format!("tests/it/formats/{format}/{name}"))
    }

    fn calls(self, name: &str) -> Vec<Value> {
        fs::read_to_string(self.file(name)).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// A release's room, a moment after its last event.
struct Frozen {
    room: Room,
    facts: Value,
    /// Takes the place of the address that its endpoints had.
    receiver: Receiver,
}

impl Frozen {
    /// A database is left for the next command to upgrade.
    async fn place(room: Room, source: Source) -> Self {
        let facts: Value = serde_json::from_slice(&fs::read(source.file("facts.json")).unwrap()).unwrap();
        let frozen_at: jiff::Timestamp = facts.text("frozen_at").parse().unwrap();
        room.advance(&format!("{}s", frozen_at.as_second() - jiff::Timestamp::now().as_second() + 5));
        fs::create_dir(room.home()).unwrap();
        fs::write(room.home().join(".env"), fs::read(source.file("env")).unwrap()).unwrap();
        let database = room.database();
        match (source, &database) {
            (Source::Export(_), _) => {
                drop(room.cli(&format!("import '{}'", source.file("export.jsonl").display())).await)
            }
            (Source::Database(_), Database::Sqlite(file)) => {
                fs::write(file, fs::read(source.file("bridge.sqlite")).unwrap()).unwrap();
            }
            (Source::Database(_), Database::Postgres(_)) => {
                database.execute(&fs::read_to_string(source.file("postgres.sql")).unwrap()).await.unwrap();
            }
        }
        let receiver = Receiver::start().await;
        let redirect =
            format!("UPDATE endpoints SET target = replace(target, '{}', '{}')", facts.text("hook"), receiver.url);
        database.execute(&redirect).await.unwrap();
        Self { room, facts, receiver }
    }

    async fn start(source: Source) -> Self {
        println!("from the {source:?}");
        let mut frozen = Self::place(Room::empty(), source).await;
        frozen.room = frozen.room.started_with(&format!("--public-url {PUBLIC} --allow-private-callbacks true")).await;
        frozen
    }

    fn task(&self, title: &str) -> &str {
        self.facts["tasks"].text(title)
    }

    /// Makes the call again, and asserts that the reply has all that the release's had.
    async fn assert_answers(&self, call: &Value) {
        let name = call.text("caller");
        let caller = if name == "owner" { self.room.owner() } else { self.room.agent(name) };
        let reply = caller.call(call.text("tool"), call["arguments"].clone()).await;
        let mut expected = call["reply"].clone();
        // The release went on showing these after a redaction.
        if expected["title"] == "[redacted]" && expected["consultation"].is_object() {
            expected["consultation"]["files"] = json!([]);
            expected["run"]["backend"] = json!("");
            expected["run"]["thread_id"] = Value::Null;
        }
        assert!(covers(&reply, &expected), "{reply}\nlacks some of\n{call}");
    }

    async fn assert_reaches_old_head(&self) {
        assert_eq!(self.room.cli(&format!("audit verify --head {}", self.facts.text("head"))).await["ok"], true);
    }
}

/// Whether `new` is `old`, apart from fields that it adds.
fn covers(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| covers(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| covers(new, old))
        }
        _ => new == old,
    }
}

#[tokio::test]
async fn it_reads_as_the_release_read_it_and_has_the_same_head() {
    for source in SOURCES {
        let frozen = Frozen::start(source).await;
        for call in source.calls("reads.jsonl") {
            frozen.assert_answers(&call).await;
        }
        let whole = json!({"ok": true, "events": frozen.facts["events"], "head": frozen.facts["head"]});
        assert_eq!(frozen.room.cli("audit verify").await, whole);
        assert_eq!(frozen.room.cli("repair").await, json!({"corrected": {}, "scrubbed": false}));
    }
}

#[tokio::test]
async fn its_idempotency_keys_still_match() {
    for source in SOURCES {
        let frozen = Frozen::start(source).await;
        for call in source.calls("retries.jsonl") {
            frozen.assert_answers(&call).await;
        }
        assert_eq!(frozen.room.head().await, frozen.facts["events"]);
    }
}

#[tokio::test]
async fn its_work_goes_on() {
    for source in SOURCES {
        let frozen = Frozen::start(source).await;
        let room = &frozen.room;
        let owner = room.owner();
        let reported = room.agent("engineering").report(frozen.task("Claimed"), "Finished").await;
        assert_eq!(reported["status"], "approval_required");
        frozen.receiver.through("Claimed").await;
        assert_eq!(room.cli(&format!("approve {}", frozen.task("Reported"))).await["status"], "completed");
        assert_eq!(room.cli(&format!("answer {} --note Brick", frozen.task("Asked"))).await["status"], "claimed");
        assert_eq!(room.agent("codex").claim(frozen.task("Stalled")).await["claimed_by"], "codex");

        room.agent("dot").claim(frozen.task("Queued")).await;
        room.agent("dot").report(frozen.task("Queued"), "Done").await;
        owner.call("approve_task", json!({"task_id": frozen.task("Queued")})).await;
        assert_eq!(room.agent("dot").claim(frozen.task("Waiting")).await["status"], "claimed");

        let follow_up = json!({"question": "And then?", "to": "helper", "thread": "last", "wait_seconds": 0});
        let follow_up = room.agent("claude").call("consult", follow_up).await;
        assert_eq!(follow_up["continues"], frozen.task("Consulted and redacted"));

        room.agent("ops").say(frozen.facts.text("topic"), "Heard by an old subscription").await;
        frozen.receiver.through("Heard by an old subscription").await;
        frozen.assert_reaches_old_head().await;
    }
}

#[tokio::test]
async fn its_connector_and_its_password_still_work() {
    for source in SOURCES {
        let Frozen { room, facts, .. } = &Frozen::start(source).await;
        assert_eq!(room.caller(facts.text("access_token")).ping().await, 200);
        let tokens = Connector::known_as(room, facts).await.refresh(facts).await.json(200);
        let status = room.caller(tokens.text("access_token")).call("bridge_status", json!({})).await;
        assert_eq!(status["you"]["name"], "dot");

        let mut browser = room.stranger();
        browser.cookie = facts.text("cookie").into();
        // A release's cookie was enough by itself, and went to every port of the host.
        assert!(!browser.is_signed_in().await);
        assert!(room.browser().await.is_signed_in().await);
    }
}

#[tokio::test]
async fn its_subscriptions_end_with_their_token_or_grant_and_the_log_says_so() {
    let Frozen { room, .. } = &Frozen::start(Source::Database(1)).await;
    let grant = room.cli("grant list").await[0].id();
    for (identity, command, cause) in [
        ("claude", "agent rotate claude".to_owned(), "token_rotated"),
        ("dot", format!("grant revoke {grant}"), "grant_revoked"),
    ] {
        let subscription = room.cli("notify list").await.find("identity", identity).id();
        let head = room.head().await;
        room.cli(&command).await;
        let events = room.cli(&format!("audit list --after {head}")).await;
        assert_eq!(events.each("action"), ["endpoint_removed", cause]);
        assert_eq!(events[0]["subject"], subscription);
    }
    room.cli("agent rotate owner").await;
    assert_eq!(room.cli("notify list").await.each("identity"), ["owner"]);
}

#[tokio::test]
async fn its_text_can_be_redacted_and_what_cannot_is_named() {
    for source in SOURCES {
        let frozen = Frozen::start(source).await;
        let Frozen { room, facts, .. } = &frozen;
        for (text, record) in [
            ("zeppelin", "comment 4".to_owned()),
            ("The draft is ready", "checkpoint 1".into()),
            ("Release 1.4", format!("topic {}", facts.text("topic"))),
            ("A short draft", format!("task {}", frozen.task("Reported"))),
            ("The safe opens with", "role design".into()),
            ("Mandarin Street", format!("client {}", facts.text("client_id"))),
        ] {
            assert!(room.database().holds(text), "{text}");
            assert_eq!(room.cli(&format!("redact {record}")).await["remains"], json!([]), "{record}");
            assert!(!room.database().holds(text), "{text}");
        }

        let consulted = frozen.task("Consulted");
        let run = room.run(&format!("redact task {consulted}")).await;
        assert_says(&run.stderr, "cannot be removed");
        let remains = run.json()["remains"].take();
        assert_eq!(remains[0]["fields"], json!(["consultation.files", "consultation.cwd", "consultation.model"]));
        let log = room.cli("audit list").await;
        let holding = log.items().iter().filter(|event| event.to_string().contains("hunter2"));
        assert_eq!(remains.each("event"), Vec::from_iter(holding.map(|event| event["seq"].clone())));
        assert!(!room.owner().task(consulted).await.to_string().contains("hunter2"));
        assert!(!room.database().holds("What does answer return"));
        frozen.assert_reaches_old_head().await;
    }
}

#[tokio::test]
async fn a_room_with_events_of_both_formats_is_exported_and_imported() {
    let frozen = Frozen::start(Source::Database(1)).await;
    frozen.room.agent("dot").open("After the upgrade").await;
    frozen.room.cli("export room.jsonl").await;
    let copy = Room::empty();
    copy.cli(&format!("import '{}'", frozen.room.path("room.jsonl").display())).await;
    assert_eq!(copy.cli("audit verify").await, frozen.room.cli("audit verify").await);
}
