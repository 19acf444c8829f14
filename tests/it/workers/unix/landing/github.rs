//! GitHub's dialect, against a mock that follows its REST documentation. `scripts/check-gitea` has a real forge.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::{
    Router,
    extract::{Query, State},
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Response},
};

use super::*;

const TOKEN: &str = "a-token-for-the-mock-forge";
const ROOT: &str = "/api/v3/repos/ann/shop/";

#[derive(Default)]
struct GitHub {
    pulls: Vec<Value>,
    check_runs: Vec<Value>,
    /// The next request meets a secondary limit.
    is_limited: bool,
    closed_until: Option<Instant>,
    calls_during_a_limit: usize,
    unchanged_replies: usize,
}

type Shared = Arc<Mutex<GitHub>>;

async fn answer(
    State(github): State<Shared>,
    Query(query): Query<HashMap<String, String>>,
    (method, uri, headers): (Method, Uri, HeaderMap),
    body: String,
) -> Response {
    let mut github = github.lock().unwrap();
    let header = |name: &str| headers.get(name).map_or("", |value| value.to_str().unwrap());
    assert_lacks(header("authorization"), "meant-for");
    if header("authorization") != format!("Bearer {TOKEN}") || header("user-agent").is_empty() {
        return (StatusCode::UNAUTHORIZED, r#"{"message": "Bad credentials"}"#).into_response();
    }
    github.calls_during_a_limit += usize::from(github.closed_until.is_some_and(|end| Instant::now() < end));
    if std::mem::take(&mut github.is_limited) {
        github.closed_until = Some(Instant::now() + Duration::from_secs(1));
        return (StatusCode::FORBIDDEN, [("retry-after", "1")], "{}").into_response();
    }
    let mut link = String::new();
    let reply = match uri.path().strip_prefix(ROOT).unwrap().split('/').collect::<Vec<_>>()[..] {
        ["pulls"] if method == Method::POST => {
            let mut pull: Value = serde_json::from_str(&body).unwrap();
            let number = github.pulls.len() + 1;
            let head = json!({"ref": pull["head"], "sha": "1".repeat(40), "repo": {"id": 1}});
            // An open pull request names a trial merge.
            pull = changed(
                pull.clone(),
                json!({"number": number, "state": "open", "merge_commit_sha": "2".repeat(40),
                "html_url": format!("https://code.example/ann/shop/pull/{number}"), "head": head,
                "base": {"ref": pull["base"], "repo": {"id": 1}}}),
            );
            github.pulls.push(pull.clone());
            return (StatusCode::CREATED, pull.to_string()).into_response();
        }
        ["pulls"] => {
            let is_asked_for = |pull: &&Value| {
                pull["state"] == query["state"] && format!("ann:{}", pull["head"].text("ref")) == query["head"]
            };
            json!(github.pulls.iter().filter(is_asked_for).collect::<Vec<_>>())
        }
        ["pulls", number] => github.pulls[number.parse::<usize>().unwrap() - 1].clone(),
        ["commits", _, "status"] => json!({"state": "pending", "total_count": 0, "statuses": []}),
        ["commits", _, "check-runs"] => {
            let size = query["per_page"].parse::<usize>().unwrap().min(100);
            let page = query.get("page").map_or(1, |page| page.parse().unwrap());
            if github.check_runs.len() > page * size {
                link = format!(
                    r#"<http://{}{}?per_page={size}&page={}>; rel="next""#,
                    header("host"),
                    uri.path(),
                    page + 1
                );
            }
            json!({"check_runs": github.check_runs.chunks(size).nth(page - 1).unwrap_or_default()})
        }
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    let mut hasher = DefaultHasher::new();
    (reply.to_string(), &link).hash(&mut hasher);
    let etag = format!("W/\"{}\"", hasher.finish());
    if header("if-none-match") == etag {
        github.unchanged_replies += 1;
        return StatusCode::NOT_MODIFIED.into_response();
    }
    ([("etag", etag), ("link", link)], reply.to_string()).into_response()
}

#[tokio::test]
async fn a_pull_request_is_opened_and_followed_through_limits_and_pages() {
    let github = Shared::default();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let host = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer).with_state(github.clone())).into_future());
    let site = Site::new().await;
    site.sh("git init -q --bare ../remote.git && git remote add origin ../remote.git").await;
    let settings = site.room.env_file() + &format!("GH_HOST={host}\nGH_TOKEN=meant-for-github-itself\n");
    site.write("home/.env", &settings);
    let site = site.checked(&format!("--land pull-request --forge http://{host}/ann/shop")).await;
    site.sh("git push -q origin main && echo private >own.txt && git add . && git commit -qm Unpushed").await;
    assert_says(&site.owners("project set shop --env GH_TOKEN").await.failure(1), "no job may have it");

    let _worker = site.obedient("--env GH_TOKEN");
    let terms = json!({"requires_completion_approval": true, "ref": "https://code.example/ann/shop/issues/7"});
    let task = site.order_with("helper", r#"env >"$OUT/job.env"; echo a >a.txt"#, terms).await;
    assert_eq!(
        site.until_status(&task, "approval_required").await["accepting"],
        "Accept and open a pull request into main"
    );
    assert_says(site.landing_after("approve", &task).await["landing"].text("reason"), "GH_ENTERPRISE_TOKEN");

    site.write("home/.env", &format!("{}GH_ENTERPRISE_TOKEN={TOKEN}\n", site.room.env_file()));
    github.lock().unwrap().is_limited = true;
    let opened = site.landing_after("land", &task).await;
    opened["landing"].assert_has(json!({"status": "pull_request", "url": "https://code.example/ann/shop/pull/1"}));
    let body = github.lock().unwrap().pulls[0].text("body").to_owned();
    for part in ["Check: checked at", "https://code.example/ann/shop/issues/7", "Done"] {
        assert_says(&body, part);
    }
    let pushed =
        site.said_by("cd ../remote.git; git for-each-ref --format='%(refname:short)'; git log --all --format=%s").await;
    assert_eq!(pushed, format!("agent-bridge/{task:.8}\nmain\nJob\nAdd the check\nFirst"));
    assert!(site.needs().await.is_empty());

    let run = |name: &str, conclusion: &str| json!({"name": name, "status": "completed", "conclusion": conclusion});
    eventually("a look that costs nothing", async || github.lock().unwrap().unchanged_replies > 0).await;
    github.lock().unwrap().check_runs = [vec![run("unit", "success"); 120], vec![run("lint", "failure")]].concat();
    site.until(&task, |task| task["landing"]["reason"] == "CI fails on its pull request: lint.").await;
    assert_eq!(site.needs().await, ["blocked"]);
    github.lock().unwrap().pulls[0]["state"] = "closed".into();
    assert_says(site.until_landing(&task, "blocked").await["landing"].text("reason"), "closed without a merge");

    assert_says(site.landing_after("land", &task).await["landing"].text("url"), "pull/2");
    let merged =
        site.said_by(&format!("cd ../remote.git; git branch -f main agent-bridge/{task:.8}; git rev-parse main")).await;
    let merge = json!({"state": "closed", "merged_at": "2026-01-01T00:00:00Z", "merge_commit_sha": merged});
    let pull = changed(github.lock().unwrap().pulls[1].clone(), merge);
    github.lock().unwrap().pulls[1] = pull;
    assert_eq!(site.until_landing(&task, "landed").await["landing"]["commit"], merged);
    assert_eq!(site.said_by("git log -1 --format=%s; git branch").await, "Unpushed\n* main");

    let on_unpushed = "git switch -qc side && touch e.txt && git add . && git commit -qm E && git rev-parse HEAD";
    let chats = site.report_commit(&site.said_by(on_unpushed).await).await;
    site.until_status(&chats, "approval_required").await;
    assert_says(site.landing_after("approve", &chats).await["landing"].text("reason"), "you have not pushed");

    site.write("home/.env", &format!("{}GH_HOST=\nGITEA_TOKEN=meant-for-gitea\n", site.room.env_file()));
    assert_says(site.landing_after("land", &chats).await["landing"].text("reason"), "does not answer as Gitea does");

    assert_eq!(github.lock().unwrap().calls_during_a_limit, 0);
    assert!(!site.room.database().holds(TOKEN));
    assert_lacks(&site.read("out/job.env"), "GH_");
}
