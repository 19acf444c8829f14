//! What the end of a worker's run means for its task.

use super::{HolderAction, HolderUpdate, Task, review::Verdict};
use crate::domain::{
    jobs::{
        closing::{self, Closing},
        run::{ErrorType, Run},
    },
    text,
};

/// An interrupted task is handed back only so often, so that one which kills its worker reaches the owner in the end.
const MOST_CLAIMS_WHEN_INTERRUPTED: u32 = 4;

impl Task {
    /// Whether a worker's model is told that it may end with a verdict or a question.
    pub fn takes_closing_line(&self) -> bool {
        self.is_for_a_role() || self.is_review() || self.takes_plan() || self.schedule.is_some()
    }

    /// Whether a result's words put in doubt that all is well, although its `verdict` is no fail.
    pub(super) fn is_in_doubt(&self, update: &HolderUpdate, result: &str) -> bool {
        let is_settled = update.run.as_ref().is_some_and(|run| run.clarified_verdict.is_some());
        if is_settled || !self.takes_closing_line() {
            return false;
        }
        match (update.verdict, closing::read(result)) {
            (None, Some(Closing::Unclear)) => true,
            // A chat gives its verdict as an argument, and may have written another.
            (None | Some(Verdict::Pass), Some(Closing::Verdict(Verdict::Fail))) => true,
            _ => false,
        }
    }

    /// Reads a worker's report. `text` is absent while the run goes on. `is_release` offers the task back.
    pub fn update_from_run(
        &self,
        worker: &str,
        mut run: Run,
        mut text: Option<String>,
        is_release: bool,
    ) -> (HolderUpdate, Option<String>) {
        let mut update = HolderUpdate::new(HolderAction::Report, None);
        let answer = text.clone().unwrap_or_default();
        let may_try_again = self.holders.get(worker) < Some(&MOST_CLAIMS_WHEN_INTERRUPTED);
        let closing = match run.clarified_verdict {
            _ if !self.takes_closing_line() => None,
            Some(verdict) => Some(Closing::Verdict(verdict)),
            None => closing::read(&answer),
        };
        match (run.error_type, closing) {
            _ if is_release && may_try_again => update.action = HolderAction::Release,
            (Some(ErrorType::Quota), _) if self.is_for_a_role() && !run.violation => {
                update.action = HolderAction::HandOver
            }
            (Some(ErrorType::Interrupted), _) if self.is_for_a_role() && !run.violation && may_try_again => {
                update.action = HolderAction::HandOver;
            }
            (Some(_), _) => update.action = HolderAction::Fail,
            (None, _) if text.is_none() => update.action = HolderAction::Progress,
            (None, Some(Closing::Verdict(verdict))) => update.verdict = Some(verdict),
            (None, Some(Closing::Question(question))) => {
                update.action = HolderAction::Ask;
                text = Some(text::preview(&question, text::NOTE));
            }
            (None, None | Some(Closing::Unclear)) if self.is_review() => {
                update.action = HolderAction::Fail;
                run.error_type = Some(ErrorType::NoVerdict);
                text = Some(format!("{}: The review ended without a clear verdict.\n\n{answer}", ErrorType::NoVerdict));
            }
            (None, None | Some(Closing::Unclear)) => {}
        }
        update.run = Some(run.into());
        (update, text)
    }
}
