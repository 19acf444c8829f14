//! Printing what jobs and checks did.

use std::time::Duration;

use anyhow::Result;

use super::{Session, output, render};
use crate::{
    domain::spelling::short,
    room::{LogCursor, Passage},
};

/// A log's lines are no events, so nothing wakes a follower.
const BETWEEN_LOOKS: Duration = Duration::from_millis(300);
/// A job that is cancelled sends its last words after that.
const AFTERWORD: Duration = Duration::from_secs(1);

impl Session {
    /// It goes on from a goal to its plan, as `do` does.
    pub(super) async fn log(&self, id: &str, follow: bool) -> Result<()> {
        let (mut cursor, mut last, mut id) = (LogCursor::default(), None, id.to_owned());
        let mut goes_on = follow;
        loop {
            for passage in self.room.read_logs(&self.owner, &id, &mut cursor).await? {
                let source = Some((passage.task_id.clone(), passage.writer.clone()));
                self.print_passage(&passage, passage.is_start || source != last)?;
                last = source;
            }
            if goes_on {
                goes_on = self.room.task(&self.owner, &id, 0).await?.is_under_way();
                tokio::time::sleep(if goes_on { BETWEEN_LOOKS } else { AFTERWORD }).await;
            } else if let Some(sequel) = self.room.status_report(&self.owner, &id).await?.sequel {
                (id, goes_on) = (sequel.to_string(), follow);
            } else {
                break;
            }
        }
        if last.is_none() {
            output::warn("No job or check has logged anything for it.");
        }
        Ok(())
    }

    fn print_passage(&self, passage: &Passage, has_heading: bool) -> Result<()> {
        let Passage { task_id, writer, created_at, text, .. } = passage;
        self.out.as_text_unless_asked().show(passage, |_| {
            let heading = format!("{writer}, on task {}, {}\n", short(task_id), render::moment(*created_at));
            // A pipe gets the lines as they were, for `grep` and the like.
            let lines = if self.out.is_json() { text.clone() } else { render::quote(text.trim_end()) };
            if has_heading { heading + &lines } else { lines }
        })
    }
}
