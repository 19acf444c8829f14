//! Finding text again.

use crate::harness::*;

#[tokio::test]
async fn every_kind_of_text_is_found() {
    let room = Room::start().await;
    let ops = room.agent("ops");
    let topic = ops.open("The walrus plan").await;
    let comment = ops.say(&topic, "A walrus appears").await;
    let checkpoint = ops.checkpoint("ops", "Fed the walrus").await;
    let task = room.owner().submit_with("ops", "Wash the walrus", json!({"instructions": "Use a sponge"})).await.id();
    ops.claim(&task).await;
    ops.report(&task, "Sparkling now").await;

    let results = ops.search("Walrus").await;
    assert_eq!(results.items().len(), 4, "{results}");
    for (kind, id) in
        [("topic", topic.clone()), ("comment", comment.id()), ("checkpoint", checkpoint.id()), ("task", task.clone())]
    {
        let found = results.find("kind", kind);
        found.assert_keys("title");
        assert_eq!(found.id(), id);
        assert_says(found.text("snippet"), "walrus");
        assert_eq!(ops.call("search", json!({"query": "walrus", "kind": kind})).await["results"].each("kind"), [kind]);
    }
    assert_eq!(results.find("kind", "comment")["topic_id"], topic);
    assert_eq!(ops.search("sponge").await.each("id"), [task.as_str()]);
    assert_eq!(ops.search("sparkling").await.each("id"), [task.as_str()]);
    assert_eq!(ops.call("search", json!({"query": "walrus", "limit": 2})).await["results"].items().len(), 2);
    assert_eq!(room.cli("search walrus").await["results"], results);
}

#[tokio::test]
async fn awkward_queries_find_their_text() {
    let room = Room::start().await;
    let dot = room.agent("dot");
    let topic = dot.open("Samples").await;
    let samples = [
        ("Ticket POL-358 is open", &["POL-358", "pol-358"][..]),
        ("Please don't merge", &["don't"]),
        ("See PR #42 today", &["PR #42"]),
        ("An unclosed quotation", &["\"unclosed quotation"]),
        ("Le café est fermé", &["café", "cafe", "FERMÉ", "cafe\u{301}"]),
        ("明日は東京で会議があります", &["東京", "会議があり"]),
        ("我们明天发布新版本", &["发布", "新版本"]),
        ("Cats AND dogs, NOT birds", &["AND dogs NOT"]),
    ];
    dot.say(&topic, "Ticket POL-359 and PR #43 are decoys").await;
    for (body, queries) in samples {
        let comment = dot.say(&topic, body).await;
        for query in queries {
            assert_eq!(dot.search(query).await.each("id"), [comment["id"].clone()], "{query}");
        }
    }
    for query in ["zebra*", "title:zebra", "NEAR(zebra", "zebra'; --", "^zebra %"] {
        assert_eq!(dot.search(query).await, json!([]), "{query}");
    }
}

#[tokio::test]
async fn the_best_match_comes_first_and_a_snippet_shows_the_match() {
    let room = Room::start().await;
    let dot = room.agent("dot");
    let topic = dot.open("Ranking").await;
    let passing = format!("{0} heron {0}", "other words ".repeat(200));
    dot.say(&topic, &passing).await;
    let best = dot.say(&topic, "Heron, heron, heron").await;
    dot.say(&topic, &passing).await;

    let results = dot.search("heron").await;
    assert_eq!(results[0].id(), best.id());
    assert_says(results[1].text("snippet"), "heron");
    assert!(results[1].text("snippet").len() < 1000);
}
