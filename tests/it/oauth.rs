//! A connector signs in with the owner's consent, and holds no more than it was given.

use crate::harness::*;

const SERVER_METADATA: &str = "/.well-known/oauth-authorization-server";
const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource/mcp";

async fn connected() -> (Room, Connector) {
    let room = Room::public("").await;
    let connector = room.connector().await;
    (room, connector)
}

fn holder(room: &Room, tokens: &Value) -> Caller {
    room.caller(tokens.text("access_token"))
}

#[track_caller]
fn assert_refused(page: Page, error: &str) {
    assert_eq!(page.json(if error == "invalid_client" { 401 } else { 400 })["error"], error, "{page:?}");
}

/// A server learns of another process's change a moment later.
async fn assert_shut_out(room: &Room, connector: &Connector, tokens: &Value) {
    eventually("the access token to end", async || holder(room, tokens).ping().await == 401).await;
    assert_refused(connector.refresh(tokens).await, "invalid_grant");
}

async fn challenge(room: &Room) -> String {
    Page::of(http().post(room.url("/mcp"))).await.header("www-authenticate").into()
}

#[tokio::test]
async fn oauth_is_on_offer_only_with_a_safe_public_address_and_a_password() {
    for (flags, has_password) in
        [("", true), ("--public-url http://room.example", true), ("--public-url https://room.example", false)]
    {
        let room = Room::start_with(flags).await;
        if has_password {
            room.set_password(PASSWORD).await;
        }
        for path in [SERVER_METADATA, RESOURCE_METADATA, "/oauth/authorize"] {
            assert_eq!(room.stranger().get(path).await.status, 404, "{flags} {path}");
        }
        assert_eq!((room.register(json!({})).await.status, challenge(&room).await), (404, "Bearer".into()));
        assert_says(room.cli("connect dot").await["steps"][0].text("paste"), "access_token");
    }
}

#[tokio::test]
async fn a_401_leads_to_the_metadata_and_static_tokens_work_as_before() {
    let room = Room::public("").await;
    assert_eq!(challenge(&room).await, format!(r#"Bearer resource_metadata="{PUBLIC}{RESOURCE_METADATA}""#));
    // What a request says of its host changes nothing.
    let get = async |path| Page::of(http().get(room.url(path)).header("host", "other.example")).await.json(200);
    for path in [RESOURCE_METADATA, "/.well-known/oauth-protected-resource"] {
        get(path).await.assert_has(json!({"resource": format!("{PUBLIC}/mcp"), "authorization_servers": [PUBLIC]}));
    }
    get(SERVER_METADATA).await.assert_has(json!({
        "issuer": PUBLIC, "token_endpoint": format!("{PUBLIC}/oauth/token"),
        "code_challenge_methods_supported": ["S256"], "authorization_response_iss_parameter_supported": true,
    }));
    assert_eq!(room.agent("dot").ping().await, 200);

    for name in ["dot", "ops"] {
        let guide = room.cli(&format!("connect {name}")).await;
        assert_eq!(guide["steps"][0]["paste"], format!("{PUBLIC}/mcp"));
        assert_says(&guide["steps"][0].to_string(), "OAuth");
        let fallback = guide["steps"][1].text("paste").replace(PUBLIC, &room.url(""));
        Page::of(http().post(fallback).json(&rpc("ping", json!({})))).await.with_status(200);
    }
}

#[tokio::test]
async fn the_owner_signs_in_and_chooses_and_the_connector_is_that_identity() {
    let (room, connector) = connected().await;
    let link = connector.link(json!({}));
    let stranger = room.stranger();
    assert!(stranger.get(&link).await.leads_to().starts_with("/sign-in?next=%2Foauth%2Fauthorize"));
    let allow = json!({"action": "approve", "identity": "ops"});
    assert!(stranger.post(&link, allow.clone()).await.leads_to().starts_with("/sign-in"));
    let mut forger = connector.browser.clone();
    forger.csrf.clear();
    forger.post(&link, allow).await.with_status(403);

    let consent = connector.browser.get(&link).await;
    assert!(consent.with_status(200).contains("Chatty") && consent.text.contains("<strong>chat.example</strong>"));
    assert_says(consent.header("content-security-policy"), "frame-ancestors 'none'");
    let denied = connector.browser.post(&link, json!({"action": "deny"})).await.answer();
    assert_eq!(denied, json!({"error": "access_denied", "state": "a b&c", "iss": PUBLIC}));
    assert_eq!(room.cli("grant list").await, json!([]));

    let allowed = connector.allow("ops", json!({})).await;
    assert!(allowed.leads_to().starts_with(&format!("{REDIRECT}?code=")));
    let answer = allowed.answer();
    answer.assert_has(json!({"state": "a b&c", "iss": PUBLIC}));
    let reply = connector.exchange(&answer["code"], json!({})).await;
    assert_eq!(reply.header("cache-control"), "no-store");
    let tokens = reply.json(200);
    let you = async |caller: Caller| caller.call("bridge_status", json!({})).await["you"].take();
    assert_eq!(you(holder(&room, &tokens).discover().await).await, you(room.agent("ops")).await);

    let audit = room.cli("audit list").await;
    for (action, actor) in [("granted", "owner"), ("tokens_issued", "ops")] {
        assert_eq!(audit.find("action", action)["actor"], actor);
    }
    assert_eq!(audit.find("action", "client_registered")["subject"], connector.id);
    for secret in [answer.text("code"), tokens.text("access_token"), tokens.text("refresh_token")] {
        assert!(!room.database().holds(secret) && !room.log().contains(secret));
    }
    room.agent("dot").refused("secret_detected", "open_topic", json!({"title": tokens["access_token"]})).await;
    room.assert_verifies().await;
}

#[tokio::test]
async fn a_connector_is_never_the_owner_a_worker_or_a_revoked_agent() {
    let (room, connector) = connected().await;
    room.cli("agent add helper --provider codex --worker").await;
    room.cli("agent revoke growth").await;
    let consent = connector.browser.get(&connector.link(json!({}))).await;
    assert_says(&consent.text, r#"<option value="dot""#);
    for name in ["owner", "OWNER", "helper", "growth", "nobody", ""] {
        assert!(name.is_empty() || !consent.text.contains(&format!(r#"<option value="{name}""#)));
        assert!((400..500).contains(&connector.allow(name, json!({})).await.status), "{name}");
    }
    assert_eq!(room.cli("grant list").await, json!([]));
    let dot = holder(&room, &connector.sign_in("dot").await);
    dot.refused("forbidden", "approve_task", json!({"task_id": dot.submit("ops", "Mine").await})).await;
}

#[tokio::test]
async fn a_redirect_must_match_exactly_but_for_a_loopback_port() {
    let room = Room::public("").await;
    let registered = room.register(json!({"redirect_uris": [REDIRECT, "http://127.0.0.1:1/back"]})).await.json(201);
    let connector = Connector::known_as(&room, &registered).await;
    let others = "https://chat.example/callback/ https://chat.example/callback?x=1 https://chat.example:8443/callback \
        https://chat.example.other.example/callback http://chat.example/callback http://127.0.0.1:2/other \
        http://127.0.0.1:2/x/../back http://localhost:2/back http://127.0.0.1:1@other.example/back ";
    for uri in others.split(' ') {
        assert_eq!(connector.allow("dot", json!({"redirect_uri": uri})).await.status, 400, "{uri}");
    }
    assert_eq!(connector.allow("dot", json!({"client_id": UNKNOWN_ID})).await.status, 400);
    let moved = json!({"redirect_uri": "http://127.0.0.1:2/back"});
    let code = connector.allow("dot", moved.clone()).await.answer()["code"].take();
    connector.exchange(&code, moved).await.with_status(200);

    for uri in ["http://chat.example/", "javascript:alert(1)", "https://chat.example/#x", "https://a@chat.example", "x"]
    {
        assert_refused(room.register(json!({"redirect_uris": [uri]})).await, "invalid_redirect_uri");
    }
    assert_refused(room.register(json!({"redirect_uris": null})).await, "invalid_redirect_uri");
    assert_refused(room.register(json!({"redirect_uris": REDIRECT})).await, "invalid_client_metadata");
}

#[tokio::test]
async fn a_faulty_request_gets_no_code_and_sends_nobody_to_a_site_that_the_owner_has_not_approved() {
    let (room, connector) = connected().await;
    let faults = [
        (json!({"code_challenge_method": "plain"}), "invalid_request"),
        (json!({"code_challenge_method": null}), "invalid_request"),
        (json!({"code_challenge": null}), "invalid_request"),
        (json!({"response_type": "token"}), "unsupported_response_type"),
        (json!({"resource": "https://other.example/mcp"}), "invalid_target"),
    ];
    for (fault, _) in &faults {
        room.stranger().get(&connector.link(fault.clone())).await.with_status(400);
    }
    connector.sign_in("dot").await;
    for (fault, error) in faults {
        let answer = connector.allow("dot", fault).await.answer();
        answer.assert_has(json!({"error": error, "code": null, "state": "a b&c", "iss": PUBLIC}));
    }
}

#[tokio::test]
async fn a_code_works_once_and_only_as_it_was_issued() {
    let (room, connector) = connected().await;
    let code = connector.code("dot").await;
    let other = room.connector().await;
    for (change, error) in [
        (json!({"code_verifier": "w".repeat(43)}), "invalid_grant"),
        (json!({"code_verifier": null}), "invalid_request"),
        (json!({"redirect_uri": "https://chat.example/other"}), "invalid_grant"),
        (json!({"resource": "https://other.example/mcp"}), "invalid_target"),
        (json!({"client_id": other.id}), "invalid_grant"),
        (json!({"client_id": UNKNOWN_ID}), "invalid_client"),
        (json!({"code": "a guess"}), "invalid_grant"),
        (json!({"grant_type": "client_credentials"}), "unsupported_grant_type"),
        (json!({"grant_type": "refresh_token", "refresh_token": code}), "invalid_grant"),
    ] {
        assert_refused(connector.exchange(&code, change).await, error);
    }
    let tokens = connector.exchange(&code, json!({})).await.json(200);
    assert_eq!(holder(&room, &tokens).ping().await, 200);
    assert_refused(connector.exchange(&code, json!({})).await, "invalid_grant");
    assert_shut_out(&room, &connector, &tokens).await;

    let late = connector.code("dot").await;
    room.advance("6m");
    assert_refused(connector.exchange(&late, json!({})).await, "invalid_grant");
}

#[tokio::test]
async fn an_access_token_is_good_for_an_hour_in_a_header_at_this_address() {
    let (mut room, connector) = connected().await;
    let tokens = connector.sign_in("dot").await;
    let in_query = http().post(room.url("/mcp")).query(&[("access_token", tokens.text("access_token"))]);
    Page::of(in_query.json(&rpc("ping", json!({})))).await.with_status(401);
    assert_eq!(room.caller(tokens.text("refresh_token")).ping().await, 401);
    assert_refused(connector.refresh(&json!({"refresh_token": tokens["access_token"]})).await, "invalid_grant");

    room.advance("59m");
    assert_eq!((holder(&room, &tokens).ping().await, &tokens["expires_in"]), (200, &json!(3600)));
    room.advance("2m");
    let expired = Page::of(holder(&room, &tokens).post()).await;
    assert_says(expired.header("www-authenticate"), r#"error="invalid_token", resource_metadata="#);
    let tokens = connector.refresh(&tokens).await.json(200);
    assert_eq!(holder(&room, &tokens).ping().await, 200);

    room.kill().await;
    room.launch(&mut room.command("serve --port 0 --public-url https://moved.example")).await;
    assert_shut_out(&room, &connector.at(&room), &tokens).await;
}

#[tokio::test]
async fn a_refresh_may_be_repeated_for_half_an_hour_but_later_reuse_ends_the_grant() {
    let (room, connector) = connected().await;
    let first = connector.sign_in("dot").await;
    let lost = connector.refresh(&first).await.json(200);
    let second = connector.refresh(&first).await.json(200);
    assert!(first["refresh_token"] != second["refresh_token"] && lost["refresh_token"] != second["refresh_token"]);
    room.advance("10m");
    let third = connector.refresh(&second).await.json(200);
    room.advance("29m");
    connector.refresh(&second).await.json(200);
    room.advance("2m");
    assert_eq!(holder(&room, &third).ping().await, 200);
    assert_refused(connector.refresh(&second).await, "invalid_grant");
    assert_shut_out(&room, &connector, &third).await;
    assert_says(room.cli("audit list").await.find("action", "grant_revoked").text("details"), "twice");
    room.owner().inbox().await.find("kind", "revoked").assert_has(json!({"agent": "dot"}));
    room.cli("dismiss dot").await;
    assert_eq!(room.owner().inbox().await, json!([]));
    assert_eq!(room.cli("repair").await["corrected"], json!({}));

    // The grace covers only the latest exchange.
    let first = connector.sign_in("dot").await;
    let third = connector.refresh(&connector.refresh(&first).await.json(200)).await.json(200);
    assert_refused(connector.refresh(&first).await, "invalid_grant");
    assert_shut_out(&room, &connector, &third).await;

    let idle = connector.sign_in("dot").await;
    room.advance("91days");
    assert_shut_out(&room, &connector, &idle).await;
}

#[tokio::test]
async fn a_client_with_a_secret_must_show_it() {
    let room = Room::public("").await;
    let by_owner = room.cli(&format!("client add Mine --redirect-uri {REDIRECT}")).await;
    let by_itself = room.register(json!({"token_endpoint_auth_method": "client_secret_basic"})).await.json(201);
    for registered in [by_owner, by_itself] {
        let connector = Connector::known_as(&room, &registered).await;
        let secret = registered.text("client_secret");
        let code = connector.code("dot").await;
        for wrong in [Value::Null, json!("a guess")] {
            assert_refused(connector.exchange(&code, json!({"client_secret": wrong})).await, "invalid_client");
        }
        let tokens = connector.exchange(&code, json!({"client_secret": secret})).await.json(200);
        assert_refused(connector.refresh(&tokens).await, "invalid_client");
        let basic = http().post(room.url("/oauth/token")).basic_auth(&connector.id, Some(secret));
        Page::of(basic.form(&connector.exchange_form(&connector.code("dot").await))).await.with_status(200);
        assert!(!room.database().holds(secret) && !room.run("client list").await.success().contains("secret"));
    }
}

#[tokio::test]
async fn open_registration_is_bounded_and_expires() {
    let (room, approved) = connected().await;
    let tokens = approved.sign_in("dot").await;
    let oldest = room.connector().await;
    for _ in 1..50 {
        room.register(json!({})).await.with_status(201);
    }
    room.register(json!({})).await.with_status(429);
    assert_refused(room.register(json!({"client_name": "x".repeat(20_000)})).await, "invalid_request");
    let owners = room.cli(&format!("client add Mine --public --redirect-uri {REDIRECT}")).await;

    room.advance("16m");
    room.register(json!({})).await.with_status(201);
    assert_eq!(room.cli("client list").await.items().len(), 52);
    oldest.allow("dot", json!({})).await.with_status(400);
    room.advance("25h");
    assert_eq!(room.cli("client list").await.each("id"), [&approved.id, owners.text("client_id")]);
    approved.refresh(&tokens).await.with_status(200);
}

#[tokio::test]
async fn a_client_that_loops_on_the_token_endpoint_is_slowed() {
    let (room, connector) = connected().await;
    let tokens = connector.sign_in("dot").await;
    let mut statuses = Vec::new();
    while statuses.len() < 200 && statuses.last() != Some(&429) {
        statuses.push(connector.refresh(&json!({"refresh_token": "unknown"})).await.status);
    }
    assert_eq!((statuses[0], statuses.last()), (400, Some(&429)));
    assert_eq!(holder(&room, &tokens).ping().await, 200);
    room.connector().await.sign_in("ops").await;
}

#[tokio::test]
async fn a_grant_is_revoked_by_the_owner_by_its_client_or_with_its_identity() {
    let (room, connector) = connected().await;
    let other = room.connector().await;
    let bystander = other.sign_in("dot").await;
    for way in ["command", "console", "client", "identity"] {
        let tokens = connector.sign_in("ops").await;
        let grant = room.cli("grant list").await.find("identity", "ops").clone();
        grant.assert_has(json!({"client": "Chatty", "redirects_to": "chat.example"}));
        let give_up = json!({"token": tokens["refresh_token"]});
        other.send("/oauth/revoke", give_up.clone()).await.with_status(200);
        assert_eq!(holder(&room, &tokens).ping().await, 200);
        match way {
            "command" => _ = room.cli(&format!("grant revoke {:.8}", grant.id())).await,
            "console" => {
                let path = format!("/grants/{}/revoke", grant.id());
                assert_says(&connector.browser.get("/agents").await.text, &path);
                connector.browser.post(&path, json!({})).await.leads_to();
            }
            "client" => _ = connector.send("/oauth/revoke", give_up).await.with_status(200),
            _ => {
                room.cli("agent revoke ops").await;
                // Bringing the identity back must not bring the grant back.
                room.cli("agent rotate ops").await;
            }
        }
        assert_shut_out(&room, &connector, &tokens).await;
        assert_eq!(room.cli("grant list").await.each("identity"), ["dot"], "{way}");
    }
    assert_eq!(holder(&room, &bystander).ping().await, 200);
    room.cli(&format!("client remove {}", other.id)).await;
    eventually("the token to end", async || holder(&room, &bystander).ping().await == 401).await;
    assert_refused(other.refresh(&bystander).await, "invalid_client");
    let actions = room.cli("audit list").await.each("action");
    assert_eq!(actions.iter().filter(|action| *action == "grant_revoked").count(), 5);
    room.assert_verifies().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run under scripts/with-postgres"]
async fn each_step_may_reach_another_server() {
    let (first, here) = connected().await;
    let second = first.replica(&format!("--public-url {PUBLIC}")).await;
    let there = here.at(&second);
    let tokens = here.exchange(&there.code("dot").await, json!({})).await.json(200);
    assert_eq!(holder(&second, &tokens).ping().await, 200);
    let tokens = there.refresh(&tokens).await.json(200);
    assert_eq!(holder(&first, &tokens).ping().await, 200);
    here.send("/oauth/revoke", json!({"token": tokens["access_token"]})).await.with_status(200);
    assert_shut_out(&second, &there, &tokens).await;

    let code = here.code("dot").await;
    let (one, other) = tokio::join!(here.exchange(&code, json!({})), there.exchange(&code, json!({})));
    assert_eq!([one.status.min(other.status), one.status.max(other.status)], [200, 400]);
}

#[tokio::test]
async fn grants_and_endpoints_move_with_the_room_but_sign_ins_do_not() {
    let (mut from, connector) = connected().await;
    let tokens = connector.sign_in("dot").await;
    let receiver = Receiver::start().await;
    let added = from.cli(&format!("notify add {}", receiver.url)).await;
    receiver.fail();
    from.agent("ops").submit("ops", "Still due").await;
    from.kill().await;
    from.cli("export room.jsonl").await;

    receiver.recover();
    let to = Room::empty();
    to.cli(&format!("import '{}'", from.path("room.jsonl").display())).await;
    let to = to.started_with(&format!("--public-url {PUBLIC}")).await;
    assert_eq!(holder(&to, &tokens).ping().await, 200);
    connector.at(&to).refresh(&tokens).await.with_status(200);
    assert!(receiver.through("Still due").await[0].is_signed_with(added.text("secret")));
    assert!(!connector.browser.at(&to).is_signed_in().await && to.browser().await.is_signed_in().await);
}
