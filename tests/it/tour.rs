//! `scripts/tour`, as a newcomer takes it.

use std::{fs, os::unix::fs::symlink};

use tokio::process::Command;

use crate::harness::*;

#[tokio::test]
async fn the_tour_lands_a_commit_and_leaves_the_console_open() {
    // The newcomer's own room and browser must be left alone.
    let own = Room::sqlite();
    for folder in ["bin", "tmp"] {
        fs::create_dir(own.path(folder)).unwrap();
    }
    symlink("/bin/true", own.path("bin/xdg-open")).unwrap();
    let mut tour = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/tour"));
    clear_environment(tour.arg(env!("CARGO_BIN_EXE_agent-bridge")).kill_on_drop(true))
        .env("PATH", format!("{}:{}", own.path("bin").display(), std::env::var("PATH").unwrap()))
        .env("HOME", own.path(""))
        .env("TMPDIR", own.path("tmp"))
        .env("BRIDGE_DB_PATH", own.path("own.sqlite"));
    let before = files_in(&own.path(""));
    let mut screen = Terminal::run(tour);

    assert_says(&screen.until("Its plan is").await, "scripts, not models");
    let plan = screen.answer("Start it? [y/n/c]", "y").await;
    // The builder claims that the tests pass, and the room finds that they do not.
    screen.until("mending what the check found").await;
    screen.until("The result").await;
    let result = screen.answer("Accept and land on main? [y/d/n/l/c]", "y").await;
    insta::assert_snapshot!("decisions", steady(&format!("Its plan is{plan}\n\nThe result{result}")));
    screen.until("Landed on main").await;
    assert_says(&screen.until("Add up the orders").await, "Add CSV export");

    let shown = screen.until("press Enter").await;
    let link = shown.split_whitespace().find(|word| word.contains("/sign-in/link")).unwrap();
    assert!(Page::of(http().get(link)).await.status < 400);
    screen.press("\n");
    assert_eq!(screen.exit_code().await, Some(0));
    assert!(http().get(link).send().await.is_err(), "the room still runs");
    assert!(files_in(&own.path("")) == before, "the tour left files behind");
}
