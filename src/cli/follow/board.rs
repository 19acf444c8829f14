//! Showing work as it goes: a line that stays for each change of state, and below those what is under way.

use std::collections::HashMap;

use anyhow::Result;
use console::{Alignment, measure_text_width, pad_str, truncate_str};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::{
    cli::{output, render},
    domain::{id::TaskId, text},
    room::{StatusLine, StatusReport},
    system::clock,
};

/// In columns.
const LONGEST_NAME: usize = 32;

pub struct Board {
    live: ProgressBar,
    /// The line that was last printed for each task, without its time and its padding.
    printed: HashMap<TaskId, String>,
}

/// A plan has a line of its own only while something is done to the whole of it.
fn shown(course: &StatusReport) -> impl Iterator<Item = &StatusLine> {
    let has_a_line = course.steps.is_empty() || course.whole.since.is_some();
    course.steps.iter().chain(has_a_line.then_some(&course.whole))
}

fn name_of(task: &StatusLine) -> String {
    truncate_str(&text::one_line(&text::reveal(&task.title)), LONGEST_NAME, "…").into()
}

/// An agent's own words come last, behind a bar.
fn activity_of(task: &StatusLine) -> String {
    task.activity.as_ref().map(|line| format!(" │ {}", text::one_line(&text::reveal(line)))).unwrap_or_default()
}

impl Board {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{msg}").unwrap_or_else(|_| ProgressStyle::default_spinner());
        let live = ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout());
        Self { live: live.with_style(style).with_finish(ProgressFinish::AndClear), printed: HashMap::new() }
    }

    pub fn show(&mut self, course: &StatusReport) -> Result<()> {
        let width = shown(course).map(|task| measure_text_width(&name_of(task))).max().unwrap_or_default();
        let mut under_way = Vec::new();
        for task in shown(course) {
            let agent = task.agent.as_ref().map(|agent| format!("{agent}: ")).unwrap_or_default();
            let mut line = format!("{}  {agent}{}", pad_str(&name_of(task), width, Alignment::Left, None), task.state);
            if task.since.is_some() {
                let whole = format!("  {:>8}  {line}{}", render::time_taken(task), activity_of(task));
                under_way.push(truncate_str(&whole, textwrap::termwidth().saturating_sub(1).max(2), "…").into_owned());
            }
            if self.live.is_hidden() {
                line += &activity_of(task);
            }
            if !task.is_idle && self.printed.get(&task.id) != Some(&text::one_line(&line)) {
                self.printed.insert(task.id.clone(), text::one_line(&line));
                let took = Some(render::time_taken(task)).filter(|time| task.since.is_none() && !time.is_empty());
                let took = took.map(|time| format!(" ({time})")).unwrap_or_default();
                let now = clock::local(clock::now()).strftime("%T");
                self.live.suspend(|| output::say(&format!("  {now}  {line}{took}")))?;
            }
        }
        self.live.set_message(if under_way.is_empty() { String::new() } else { format!("\n{}", under_way.join("\n")) });
        Ok(())
    }

    /// Takes what is under way off the screen, so that something else can be printed.
    pub fn clear(&mut self) {
        *self = Self { printed: std::mem::take(&mut self.printed), ..Self::new() };
    }
}
