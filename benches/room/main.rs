//! Drives the release binary over HTTP, with authentication, and checks every reply.
//!
//! `cargo bench` runs all of it, and `cargo bench -- load`, `wake`, `bounds`, `idle`, `age`, `jobs`, `landing`, `plan`
//! or `scale` one part.

#![allow(clippy::unwrap_used)]

mod age;
mod bounds;
mod client;
mod idle;
mod jobs;
mod landing;
mod load;
mod plan;
mod scale;
mod server;
mod wake;

const AGENTS: [&str; 8] = ["codex", "dot", "general-manager", "engineering", "qa-release", "content", "ops", "growth"];

/// The program of another release, which `load` and `idle` then measure beside this one.
fn release() -> Option<String> {
    std::env::var("BRIDGE_BENCH_BESIDE").ok()
}

/// 200 bytes of words from a vocabulary of some thousands, so that indexing has real work to do.
fn comment(n: usize) -> String {
    let mut text = format!("note {n}:");
    for word in 1.. {
        if text.len() >= 200 {
            break;
        }
        let pick = (n * 31 + word * 7919) % if word % 2 == 0 { 97 } else { 4999 };
        text += &format!(" word{pick}");
    }
    text.truncate(199);
    text + "."
}

fn report(measure: &str, figure: &str, target: &str, is_met: bool) {
    // The targets are set for SQLite.
    let verdict = if server::postgres().is_some() {
        String::new()
    } else {
        format!("{} {target}", if is_met { "meets" } else { "MISSES" })
    };
    println!("{measure:<44}{figure:<48}{verdict}");
}

/// Reports how many times slower the second list of times is.
fn compare(measure: &str, [small, large]: [Vec<f64>; 2], most: f64) {
    let small = percentile(small, 50);
    let large = percentile(large, 50);
    let figure = format!("{:.2} times ({small:.2} ms, then {large:.2} ms)", large / small);
    report(measure, &figure, &format!("at most {most}"), large <= most * small);
}

fn milliseconds_since(start: std::time::Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1000.0
}

fn percentile(mut samples: Vec<f64>, rank: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() * rank).div_ceil(100) - 1]
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    rlimit::increase_nofile_limit(8192).unwrap();
    let parts: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let wants = |part: &str| parts.is_empty() || parts.iter().any(|wanted| wanted == part);
    let engine = if server::postgres().is_some() { "PostgreSQL" } else { "SQLite" };
    println!("{engine}, {} cores", std::thread::available_parallelism().unwrap());
    if wants("load") {
        load::run().await;
    }
    if wants("wake") {
        wake::run().await;
    }
    if wants("bounds") {
        bounds::run().await;
    }
    if wants("idle") {
        idle::run().await;
    }
    if wants("age") {
        age::run().await;
    }
    if wants("jobs") {
        jobs::run().await;
    }
    if wants("landing") {
        landing::run().await;
    }
    if wants("plan") {
        plan::run().await;
    }
    if wants("scale") {
        scale::run().await;
    }
}
