//! What the console shows of workers' jobs and their changes.

use super::*;

impl Site {
    pub(super) async fn browser(&self) -> Browser {
        self.room.set_password(PASSWORD).await;
        self.room.browser().await
    }
}

/// The paths of a review's files.
fn files(page: &str) -> Vec<&str> {
    page.split(r#"data-path=""#).skip(1).map(|rest| rest.split('"').next().unwrap()).collect()
}

/// The first address in the page that has these words in it.
fn link(page: &str, words: &str) -> String {
    page.split('"').find(|part| part.starts_with('/') && part.contains(words)).unwrap().replace("&#38;", "&")
}

#[tokio::test]
async fn a_review_lists_every_change_by_folder_and_brings_long_files_on_demand() {
    let site = Site::new().await;
    site.sh("echo MIT >LICENSE; seq 50 >old; touch empty; echo 'a = 1' >dos; git add .; git commit -qm More").await;
    let _worker = site.scripted(
        r#"rm LICENSE empty; mv old 'né "w"'; echo '<b>' >>notes.txt; chmod +x notes.txt; printf '\0\1' >blob
        printf 'caf\351' >'latin 1'; ln -s /etc/passwd link; seq 5000 >long; printf 'a = 2\r\n' >dos
        mkdir app; echo 1 >app/Cargo.lock; echo Done"#,
    );
    let task = site.job("write").await.id();
    let browser = site.browser().await;
    let path = format!("/tasks/{task}/changes");
    let front = browser.get("/").await.text;
    assert!(front.contains(&path) && front.contains("10 files, 2 deleted"));
    let page = browser.get(&path).await.text;
    let top = ["LICENSE", "blob", "dos", "empty", "latin 1", "link", "long", "notes.txt", "né &#34;w&#34;"];
    assert_eq!(files(&page), [&top[..], &["app/Cargo.lock"]].concat());
    for words in [
        "Deleted:",
        "renamed from <bdi>old<",
        "<i></i><i>2</i><s>+</s><code>&#60;b&#62;<",
        "a = <mark>1</mark></code><small>LF<",
        "a = <mark>2</mark></code><small>CRLF<",
        "caf&#60;0xE9&#62;</code><small>no line end",
        "executable",
        "symbolic link",
        r#"data-path="app/Cargo.lock">"#,
    ] {
        assert_says(&page, words);
    }
    assert!(!page.contains(">4999<"));
    assert_says(&browser.get(&link(&page, "file=6")).await.text, "<code>4999<");
    assert_says(&browser.get("/usage").await.text, "jobs by day and agent");
}

#[tokio::test]
async fn after_a_send_back_a_review_shows_the_revision_alone_and_an_older_page_stays_as_it_was() {
    let site = Site::new().await;
    site.sh("echo MIT >LICENSE; git add .; git commit -qm More").await;
    let _worker = site.scripted(
        r#"if [ "$n" = 1 ]; then for i in $(seq 305); do seq 20 >f$i; done; echo more >>notes.txt
        else rm LICENSE f7; sed -i 's/^10$/ten/' f9; echo first >notes.txt; fi; echo Done"#,
    );
    let task = site.job("write").await.id();
    let browser = site.browser().await;
    let path = format!("/tasks/{task}/changes");
    let first = browser.get(&path).await;
    let pinned = link(&first.text, "changes?at=");
    let form = json!({"action": "reject", "version": first.field("version")});
    assert_says(browser.post(&pinned, form.clone()).await.with_status(400), "Say what should change");

    let spot = |code: &str| json!({"path": "f9", "line": 10, "removed": false, "code": code}).to_string();
    let key = format!("key = ghp_{}", "aB3d".repeat(9));
    let comments = json!({"spot": [spot("10"), spot("unused"), spot(&key)], "comment": ["Spell it", "", "Not here"]});
    browser.post(&pinned, changed(form.clone(), comments)).await.leads_to();
    eventually("the revision", async || site.runs() == 2).await;
    site.until_status(&task, "approval_required").await;
    assert_says(&site.prompt(2), "f9:10: Spell it\n> 10\n\nf9:10: Not here\n> key = ");
    assert!(!site.prompt(2).contains(&key));

    let revised = browser.get(&path).await.text;
    assert_eq!(files(&revised), ["LICENSE", "f7", "f9", "notes.txt"]);
    for words in
        ["of 305 in all", "<i>10</i><i></i><s>−</s><code>10<", "<i></i><i>10</i><s>+</s><code>ten<", "−</s><code>more<"]
    {
        assert_says(&revised, words);
    }
    assert_eq!(files(&browser.get(&link(&revised, "since=0")).await.text).len(), 305);

    let old = browser.get(&pinned).await.text;
    assert_eq!(files(&old), files(&first.text));
    assert!(old.contains("A newer revision has come") && !old.contains(r#"value="approve""#));
    let refused = browser.post(&pinned, changed(form, json!({"action": "approve"}))).await;
    assert_eq!(files(refused.with_status(409)), files(&revised));

    site.room.cli(&format!("redact task {task}")).await;
    for address in [&path, &pinned] {
        assert!(files(&browser.get(address).await.text).is_empty());
    }
}

#[tokio::test]
async fn a_review_leaves_out_only_what_the_owner_has_been_shown() {
    let site = Site::new().await;
    let _worker = site.scripted(r#"echo "$n" >"file$n"; echo Done"#);
    let task = site.job("write").await.id();
    let browser = site.browser().await;
    let path = format!("/tasks/{task}/changes");
    let revise = async |run| {
        site.room.cli(&format!("reject {task} --note More")).await;
        eventually("the revision", async || site.runs() == run).await;
        site.until_status(&task, "approval_required").await;
    };
    revise(2).await;
    let unseen = browser.get(&path).await.text;
    assert_eq!(files(&unseen), ["file1", "file2"]);
    assert_says(&unseen, "Since you sent it back");
    revise(3).await;
    revise(4).await;
    for _reload in 0..2 {
        assert_eq!(files(&browser.get(&path).await.text), ["file3", "file4"]);
    }
}

#[tokio::test]
async fn an_image_is_served_from_its_patch_as_nothing_but_an_image_until_it_is_redacted() {
    let site = Site::new().await;
    let _worker =
        site.scripted(r#"printf 'GIF89a\0%s' "$(seq 200)" >a.gif; echo '<svg><script/></svg>' >b.svg; echo Done"#);
    let task = site.job("write").await.id();
    let browser = site.browser().await;
    let page = browser.get(&format!("/tasks/{task}/changes")).await.text;
    let (gif, svg) = page.split_once(r#"data-path="b.svg""#).unwrap();
    let (gif, svg) = (link(gif, "/images/"), link(svg, "/images/"));
    for (address, media_type, end) in [(&gif, "image/gif", "199\n200"), (&svg, "image/svg+xml", "</svg>\n")] {
        let image = browser.get(address).await;
        assert!(image.with_status(200).ends_with(end));
        assert_eq!([image.header("content-type"), image.header("content-disposition")], [media_type, "attachment"]);
        assert_says(image.header("content-security-policy"), "sandbox");
    }
    site.room.cli(&format!("redact task {task}")).await;
    browser.get(&gif).await.with_status(404);
}

#[tokio::test]
async fn a_running_job_shows_its_log_until_its_worker_is_gone() {
    let site = Site::new().await;
    let worker = site.scripted("echo 'Sanding <b>'; sleep 600");
    let task = site.order_with("helper", "Sand", json!({})).await;
    let browser = site.browser().await;
    let path = format!("/tasks/{task}");
    eventually("the log", async || browser.get(&path).await.text.contains("Sanding &#60;b&#62;")).await;
    let page = browser.get(&path).await.text;
    for words in ["data-busy", r#"role="timer""#, "Send note", ">Stop<"] {
        assert_says(&page, words);
    }
    assert_says(&browser.get("/agents").await.text, "1 working");

    drop(worker);
    site.room.advance("2min");
    let page = browser.get(&path).await.text;
    assert!(page.contains("its worker is not running") && !page.contains("data-busy"));
    assert_says(&browser.get("/agents").await.text, "1 broken");
    assert_says(&browser.get("/tasks").await.text, "worker not running");
}
