//! A schedule is made without cron, and says when it runs and when it has not.

use super::*;

fn routine(more: Value) -> Value {
    let terms = json!({"title": "Check the backups!", "instructions": "Restore one.", "assigned_to": "ops",
        "repeat": "daily", "time": "08:30", "timezone": "Asia/Tokyo", "waives_approval": true});
    changed(terms, more)
}

#[tokio::test]
async fn each_choice_becomes_its_cron_expression_under_a_name_of_its_own() {
    let (room, browser) = signed_in().await;
    assert_says(&browser.get("/schedules/new").await.text, r#"name="waives_approval" value="true" checked"#);
    for repeat in ["weekdays", "hourly", "cron"] {
        browser.post("/tasks", routine(json!({"repeat": repeat, "cron": "5 4 * * 0"}))).await.leads_to();
    }
    let schedules = room.cli("schedule list").await;
    assert_eq!(schedules.each("cron"), ["30 8 * * 1-5", "30 * * * *", "5 4 * * 0"]);
    assert_eq!(schedules.each("name"), ["check-the-backups", "check-the-backups-2", "check-the-backups-3"]);
    for (fields, words) in [
        (json!({"repeat": "cron", "cron": "every day"}), "A cron expression has five fields"),
        (json!({"repeat": "cron", "cron": "0 25 * * *"}), "hour (0-23)"),
        (json!({"repeat": "cron", "cron": "0 0 31 2 *"}), "names no date that exists"),
        (json!({"time": ""}), "Give a time of day"),
    ] {
        let refused = browser.post("/tasks", routine(fields)).await;
        assert_says(refused.with_status(400), words);
        assert_says(&refused.text, "Restore one.");
    }
}

#[tokio::test]
async fn a_card_has_the_instructions_its_own_zones_time_and_the_skipped_runs() {
    let (room, browser) = signed_in().await;
    browser.post("/tasks", routine(json!({}))).await.leads_to();
    room.cli("schedule run check-the-backups").await;
    room.advance("1day");
    eventually("a skipped run", async || browser.get("/schedules").await.text.contains("Skipped lately")).await;
    let page = browser.get("/schedules").await.text;
    for words in
        ["Restore one.", "At 08:30, every day.", "08:30</time>, Asia/Tokyo", "is still queued", "It skips its runs"]
    {
        assert_says(&page, words);
    }
}
