//! One request to the back end, and a second one if its verdict is unclear.

use std::path::Path;

use super::{
    backends::{Fault, Progress, Request, Turn},
    job::Job,
};
use crate::domain::{
    jobs::{
        closing::{self, Closing},
        prompt,
        run::{ErrorType, Usage},
    },
    tasks::Mode,
    text,
};

/// What a back end is sent, apart from where it runs.
struct Message<'a> {
    prompt: &'a str,
    history: &'a [Turn],
    resume: Option<&'a str>,
    mode: Mode,
}

impl Job<'_> {
    pub async fn attempt(&mut self, root: &Path, cwd: &Path) -> Result<String, Fault> {
        let backend = &self.worker.settings.backend;
        if self.run.model.is_none() {
            self.run.model = backend.choose_model().await?;
        }
        let resume = self.thread.id.as_deref().filter(|id| backend.can_resume(id));
        let brief = self.brief(root, cwd, resume.is_some());
        self.run.left_out = brief.left_out;
        if !backend.has_threads() {
            self.note_thread(self.thread.id.as_deref().unwrap_or(&self.task.id));
        }
        let message = Message { prompt: &brief.prompt, history: &brief.history, resume, mode: self.task.mode };
        let answer = self.send(message, cwd).await?;
        let lacks_verdict = match closing::read(&answer) {
            Some(Closing::Unclear) => self.task.takes_closing_line(),
            Some(Closing::Verdict(_) | Closing::Question(_)) => false,
            None => self.task.reviews.is_some(),
        };
        if lacks_verdict {
            self.clarify_verdict(&answer, cwd).await;
        }
        Ok(answer)
    }

    /// If this fails too, the answer stands as it is, and the room leaves it to the owner.
    async fn clarify_verdict(&mut self, answer: &str, cwd: &Path) {
        let thread = self.entry.lock().thread_id.clone().filter(|id| self.worker.settings.backend.can_resume(id));
        let exchange = [Turn { asked: text::preview(&self.task.own_words(), text::NOTE), answered: answer.into() }];
        let history = if thread.is_some() { &[][..] } else { &exchange };
        let message =
            Message { prompt: prompt::VERDICT_AGAIN, history, resume: thread.as_deref(), mode: Mode::ReadOnly };
        match self.send(message, cwd).await.map(|reply| closing::read(&reply)) {
            Ok(Some(Closing::Verdict(verdict))) => self.run.clarified_verdict = Some(verdict),
            Ok(_) => tracing::warn!("the verdict is unclear, also when asked for again"),
            Err(fault) => tracing::warn!(error_type = %fault.kind, "the verdict could not be asked for again"),
        }
    }

    async fn send(&self, Message { prompt, history, resume, mode }: Message<'_>, cwd: &Path) -> Result<String, Fault> {
        let worker = self.worker;
        let scratch = worker.temporary_folder()?;
        let request = Request {
            prompt,
            history,
            resume,
            model: self.run.model.as_deref(),
            mode,
            cwd,
            scratch: scratch.path(),
            handed: self.background.folder.path(),
            home: &worker.settings.home,
            stop: &self.stop,
            tallies: &worker.journal.folder().join("tallies"),
            on_progress: &|progress| self.note_progress(progress),
        };
        let answer = worker.mask(worker.settings.backend.ask(&request).await?.trim());
        match answer.chars().count() {
            0 => Err(Fault::new(ErrorType::EmptyAnswer, "The back end finished without an answer.")),
            length if length > text::DOCUMENT => {
                Err(Fault::cut_short("The answer is over the limit of 1,000,000 characters.", answer))
            }
            _ => Ok(answer),
        }
    }

    fn note_progress(&self, progress: Progress) {
        match progress {
            Progress::Thread(id) => self.note_thread(&id),
            Progress::Activity(line) => drop(self.activity.send_replace(line)),
            Progress::Denied(what) => self.denied.lock().push(what),
            // Some back ends say "not known" with zeros.
            Progress::Spent(more) if more == Usage::default() => {}
            Progress::Spent(more) => *self.usage.lock().get_or_insert_default() += more,
        }
    }

    fn note_thread(&self, id: &str) {
        if let Err(cause) = self.update_entry(|entry| entry.thread_id = Some(id.into())) {
            tracing::warn!("{cause:#}");
        }
    }
}
