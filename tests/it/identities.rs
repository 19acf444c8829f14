//! Who may call what, who sees what, and the life of a token.

use crate::harness::*;

#[derive(Clone, Copy, PartialEq)]
enum For {
    Everyone,
    Agents,
    Owner,
}

#[tokio::test]
async fn every_identity_is_tried_against_every_tool() {
    let room = Room::start().await;
    let owner = room.owner();
    let dot = room.agent("dot");
    for name in ROLES.into_iter().chain(FREE_AGENTS).chain(["owner"]) {
        let (caller, not_for) =
            if name == "owner" { (room.owner(), For::Agents) } else { (room.agent(name), For::Owner) };
        let role = if ROLES.contains(&name) { name } else { "ops" };
        let topic = owner.open(name).await;
        let task = owner.submit("any", name).await;
        let approved = dot.submit("any", &format!("Yes {name}")).await;
        let rejected = dot.submit("any", &format!("No {name}")).await;
        let asked = room.held_by("dot", "any", name).await;
        dot.update(&asked, "ask", "Why?").await;

        let file = owner.call("attach_file", json!({"topic_id": topic, "name": "a.txt", "text": "A"})).await.id();
        let step = json!({"key": "a", "title": "T", "instructions": "I", "assigned_to": "any"});

        let calls = [
            (For::Everyone, "submit_plan", json!({"title": "P", "steps": [step]})),
            (For::Everyone, "attach_file", json!({"topic_id": topic, "name": "b.txt", "text": "B"})),
            (For::Everyone, "get_file", json!({"file_id": file})),
            (For::Owner, "edit_task", json!({"task_id": approved, "priority": "high"})),
            (For::Everyone, "open_topic", json!({"title": "T"})),
            (For::Everyone, "list_topics", json!({})),
            (For::Everyone, "get_topic", json!({"topic_id": topic})),
            (For::Everyone, "post_comment", json!({"topic_id": topic, "body": "B"})),
            (For::Everyone, "submit_task", json!({"title": "T", "instructions": "I", "assigned_to": "any"})),
            (For::Everyone, "list_tasks", json!({})),
            (For::Everyone, "get_task", json!({"task_id": task})),
            (For::Everyone, "get_role_context", json!({"role": "growth"})),
            (For::Everyone, "save_role_checkpoint", json!({"role": role, "summary": "S", "next_action": "N"})),
            (For::Everyone, "get_inbox", json!({})),
            (For::Everyone, "search", json!({"query": "why"})),
            (For::Everyone, "bridge_status", json!({})),
            (For::Everyone, "consult", json!({"question": "Q", "to": "manual"})),
            (For::Agents, "claim_task", json!({"task_id": task})),
            (For::Agents, "update_task", json!({"task_id": task, "action": "progress"})),
            (For::Agents, "report_result", json!({"task_id": task, "result": "R"})),
            (For::Owner, "approve_task", json!({"task_id": approved})),
            (For::Owner, "reject_task", json!({"task_id": rejected, "note": "N"})),
            (For::Owner, "answer_task", json!({"task_id": asked, "note": "N"})),
            (For::Owner, "reassign_task", json!({"task_id": asked})),
            (For::Owner, "cancel_task", json!({"task_id": asked})),
            (For::Owner, "close_topic", json!({"topic_id": topic})),
        ];
        let mut unexplained = caller.request("tools/list", json!({})).await["tools"].each("name");
        for (audience, tool, arguments) in calls {
            if audience == not_for {
                caller.refused("forbidden", tool, arguments).await;
            } else {
                caller.call(tool, arguments).await;
                let listed = unexplained.iter().position(|listed| listed == tool);
                unexplained.remove(listed.unwrap_or_else(|| panic!("{name} does not list {tool}")));
            }
        }
        // These need a project, where `workers::landing` calls them.
        for tool in ["check_task", "land_task"] {
            let code = if name == "owner" { "conflict" } else { "forbidden" };
            caller.refused(code, tool, json!({"task_id": task})).await;
            assert_eq!(unexplained.extract_if(.., |listed| listed == tool).count(), usize::from(name == "owner"));
        }
        caller.refused("forbidden", "report_worker", json!({"protocol": 5, "request": "{}"})).await;
        caller.refused("forbidden", "report_run", json!({"task_id": task, "claim_id": task, "run": "{}"})).await;
        assert!(unexplained.is_empty(), "{name} also lists {unexplained:?}");
    }
    room.assert_verifies().await;
}

#[tokio::test]
async fn the_actor_comes_from_the_token() {
    let room = Room::start().await;
    let ops = room.agent("ops");
    let topic = ops.open("Masks").await;
    ops.refused("invalid_argument", "post_comment", json!({"topic_id": topic, "body": "B", "actor": "owner"})).await;
    ops.refused("forbidden", "post_comment", json!({"topic_id": topic, "body": "B", "role": "growth"})).await;
    let as_owner = json!({"topic_id": topic, "body": "B", "role": "owner"});
    room.agent("codex").attempt("post_comment", as_owner).await.unwrap_err();
    assert_eq!(ops.call("get_topic", json!({"topic_id": topic})).await["comments"], json!([]));
}

#[tokio::test]
async fn a_task_is_not_found_anywhere_by_those_it_does_not_concern() {
    let room = Room::start().await;
    let growth = room.agent("growth");
    let cursor = growth.cursor().await;
    let task = room.agent("content").submit("ops", "Confidential, @growth").await;
    room.cli(&format!("approve {task}")).await;
    for name in ["content", "ops", "codex"] {
        assert_eq!(room.agent(name).search("confidential").await.each("id"), [task.as_str()]);
        assert_eq!(room.agent(name).task(&task).await["id"], task);
    }

    for id in [&task[..], &task[..8]] {
        growth.refused("not_found", "get_task", json!({"task_id": id})).await;
        growth.refused("not_found", "claim_task", json!({"task_id": id})).await;
        growth.refused("not_found", "report_result", json!({"task_id": id, "result": "R"})).await;
        let dependent = json!({"title": "T", "instructions": "I", "assigned_to": "growth", "depends_on": [id]});
        growth.refused("not_found", "submit_task", dependent).await;
    }
    assert_eq!(growth.call("list_tasks", json!({})).await, json!([]));
    assert_eq!(growth.call("get_role_context", json!({"role": "ops"})).await["tasks"], json!([]));
    assert_eq!(growth.search("confidential").await, json!([]));
    assert_eq!(growth.inbox().await, json!([]));
    assert_eq!(growth.news(&cursor).await, json!([]));

    let private = room.owner().submit("dot", "For one identity").await;
    room.agent("codex").refused("not_found", "get_task", json!({"task_id": private})).await;
}

#[tokio::test]
async fn tokens_are_added_rotated_and_revoked_with_no_restart() {
    let room = Room::start().await;
    let added = room.cli("agent add scout --provider acme --any-role").await;
    added.assert_has(json!({"name": "scout", "token": room.token("scout")}));
    let first = room.agent("scout");
    eventually("the new token to work", async || first.ping().await == 200).await;
    first.checkpoint("ops", "Here").await.assert_has(json!({"actor": "scout", "provider": "acme"}));

    let rotated = room.cli("agent rotate scout").await;
    assert_eq!(rotated["token"], room.token("scout"));
    let second = room.agent("scout");
    eventually("the old token to end", async || first.ping().await == 401).await;
    assert_eq!(second.ping().await, 200);

    room.cli("agent revoke scout").await;
    eventually("the revocation", async || second.ping().await == 401).await;

    let shown = format!("{}{}{}", room.cli("agent list").await, room.cli("audit list").await, room.log());
    for token in [added.text("token"), rotated.text("token"), &room.token("codex")] {
        assert!(!shown.contains(token) && !room.database().holds(token));
    }
}

#[tokio::test]
async fn an_identity_with_no_role_acts_only_as_itself() {
    let room = Room::start().await;
    room.cli("agent add guest --provider acme").await;
    let guest = room.agent("guest");
    eventually("the new token to work", async || guest.ping().await == 200).await;
    assert_eq!(guest.say(&guest.open("Hello").await, "Hi").await["role"], "guest");
    guest
        .refused("forbidden", "save_role_checkpoint", json!({"role": "ops", "summary": "S", "next_action": "N"}))
        .await;
    room.owner().submit("ops", "For a role").await;
    room.owner().submit("guest", "For the guest").await;
    assert_eq!(guest.inbox().await.each("title"), ["For the guest"]);
}

#[tokio::test]
async fn reserved_taken_and_unknown_names_are_refused() {
    let room = Room::start().await;
    let head = room.head().await;
    let tokens = room.env_file();
    for name in ["owner", "any", "manual", "codex"] {
        assert_says(&room.run(&format!("agent add {name} --provider acme")).await.failure(1), name);
    }
    assert_says(&room.run("agent add scout --provider acme --role enginering").await.failure(1), "engineering");
    assert_says(&room.run("agent rotate nobody").await.failure(1), "nobody");
    assert_eq!((room.head().await, room.env_file()), (head, tokens));
}

#[tokio::test]
async fn the_owners_token_and_password_are_never_stored() {
    let mut room = Room::empty();
    room.serve().await;
    let rotated = room.cli("agent rotate owner").await;
    let owner = room.caller(rotated.text("token"));
    eventually("the owner's token to work", async || owner.ping().await == 200).await;
    assert_eq!(owner.submit_with("ops", "Mine", json!({})).await["created_by"], "owner");
    assert!(!room.env_file().contains(rotated.text("token")));

    let head = room.head().await;
    Run::of(&mut room.command("password"), "\n").await.failure(1);
    Run::of(&mut room.command("password"), "correct horse battery\n").await.success();
    assert!(room.database().holds("$argon2id$") && !room.database().holds("correct horse"));
    assert_eq!(room.head().await, head + 1);
}

#[tokio::test]
async fn the_status_says_who_you_are_and_who_has_been_seen() {
    let room = Room::start().await;
    room.held_by("ops", "ops", "Under way").await;
    let dot = room.agent("dot");
    let status = async || dot.call("bridge_status", json!({})).await;
    eventually("ops to be seen", async || status().await["agents"].find("name", "ops")["last_seen"].is_string()).await;
    let status = status().await;
    assert_says(&status["you"].to_string(), "dot");
    assert!(status["agents"].find("name", "growth")["last_seen"].is_null());
    assert_eq!(status["tasks"]["claimed"], 1);
    assert_eq!(room.cli("status").await["tasks"]["claimed"], 1);
}
