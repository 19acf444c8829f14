//! A question is not lost among comments, and a mention is not lost to a slip.

use super::*;

#[tokio::test]
async fn a_comment_clears_only_the_question_that_it_answers() {
    let (room, browser) = signed_in().await;
    let dot = room.agent("dot");
    let topic = dot.open("Talk").await;
    let path = format!("/topics/{topic}");
    let first = dot.say(&topic, "@owner first").await["id"].clone();
    dot.say(&topic, "@owner second").await;
    let page = browser.get(&path).await;
    assert_says(&page.text, "Comment #1 waits for your answer");
    dot.say(&topic, "@owner unseen").await;

    browser.post(&path, json!({"body": "By the way", "reply_to": ""})).await.leads_to();
    browser.post(&path, json!({"body": "Yes", "reply_to": page.field("reply_to")})).await.leads_to();
    assert_eq!(room.owner().inbox().await.each("text"), ["@owner first", "@owner unseen"]);
    let linked = browser.get(&format!("{path}?comment={first}")).await;
    browser.post(&path, json!({"body": "No", "reply_to": linked.field("reply_to")})).await.leads_to();
    assert_eq!(room.owner().inbox().await.each("text"), ["@owner unseen"]);
    room.assert_verifies().await;
    assert_says(&room.run("doctor").await.stdout, "they agree with the log");
}

#[tokio::test]
async fn a_misspelt_name_is_refused_and_a_strangers_is_remarked_on() {
    let (room, browser) = signed_in().await;
    let path = format!("/topics/{}", room.owner().open("Talk").await);
    let refused = browser.post(&path, json!({"body": "@enginering look"})).await;
    assert_says(refused.with_status(400), "Write @engineering");
    assert_says(&refused.text, "@enginering look</textarea>");
    let posted = browser.post(&path, json!({"body": "@ops, ask @octocat"})).await;
    assert_says(&browser.after(&posted).await, "Posted your comment. Nobody here is called @octocat");
}

#[tokio::test]
async fn a_refusal_names_no_field_and_no_tool() {
    let (room, browser) = signed_in().await;
    let path = format!("/topics/{}", room.owner().open("Talk").await);
    assert_says(browser.post(&path, json!({"body": " "})).await.with_status(400), "The comment is empty.");
    browser.post(&format!("{path}/close"), json!({})).await.leads_to();
    assert_says(browser.post(&path, json!({"body": "Late"})).await.with_status(409), "Start a new one.");
}
