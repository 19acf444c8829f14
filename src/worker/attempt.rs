//! One request to the back end, and a second one if its verdict is unclear.

use super::{
    backends::{Fault, Progress, Request},
    job::Job,
    workspace::Workspace,
};
use crate::domain::{
    jobs::{
        Turn,
        brief::{Circumstances, Reach},
        closing::{self, Closing},
        prompt,
        run::{ErrorType, Usage},
    },
    tasks::{Mode, TaskKind},
    text,
};

/// What a back end is sent, apart from where it runs.
struct Message<'a> {
    prompt: &'a str,
    history: &'a [Turn],
    resume: Option<&'a str>,
    mode: Mode,
    is_approved: bool,
}

impl Job<'_> {
    /// `changed` are the paths that the task's runs have changed so far.
    pub async fn attempt(&self, workspace: &Workspace, changed: &[String]) -> Result<String, Fault> {
        let Self { worker, spec, .. } = self;
        let settings = &worker.settings;
        let is_agent = settings.backend.is_agent();
        if self.entry.lock().run.model.is_none() {
            let model = settings.backend.choose_model().await?;
            self.entry.lock().run.model = model;
        }
        let resume = self.session.as_deref().filter(|id| settings.backend.can_resume(id));
        let confinement = &workspace.confinement;
        let circumstances = Circumstances {
            worker: &settings.name,
            aim: self.aim,
            is_agent,
            is_remembered: resume.is_some(),
            budget: settings.context_budget,
            has_files: !workspace.handed.is_empty(),
            changed,
            conflicts: &workspace.conflicts,
            diff: workspace.diff.as_deref(),
            left_out: &workspace.left_out,
            may_build: workspace.may_build,
            reach: confinement.sandbox.as_ref().map(|_| Reach {
                grants: &confinement.grants,
                are_commands_offline: settings.backend.are_commands_offline(confinement),
            }),
            guides: &settings.backend.unread_guides(&workspace.place_of(&workspace.root)),
        };
        let brief = spec.brief(circumstances, |names, budget| {
            if is_agent { worker.name_files(workspace, names) } else { worker.read_files(workspace, names, budget) }
        });
        self.entry.lock().run.left_out = brief.left_out;
        if !settings.backend.has_threads() {
            self.entry.lock().run.thread_id = Some(self.session.as_deref().unwrap_or(&spec.task_id).into());
        }
        let message = Message {
            prompt: &brief.prompt,
            history: &brief.history,
            resume,
            mode: spec.mode,
            is_approved: spec.is_approved,
        };
        let answer = self.send(message, workspace).await?;
        let lacks_verdict = match closing::read(&answer) {
            Some(Closing::Unclear) => spec.takes_closing_line,
            Some(Closing::Verdict(_) | Closing::Question(_)) => false,
            None => spec.kind == TaskKind::Review,
        };
        if lacks_verdict {
            self.clarify_verdict(&answer, workspace).await;
        }
        Ok(answer)
    }

    /// If this fails too, the answer stands as it is, and the room leaves it to the owner.
    async fn clarify_verdict(&self, answer: &str, workspace: &Workspace) {
        let thread = self.entry.lock().run.thread_id.clone().filter(|id| self.worker.settings.backend.can_resume(id));
        let asked = text::preview(&self.spec.request.words(self.spec.kind), text::NOTE);
        let exchange = [Turn { asked, answered: answer.into() }];
        let history = if thread.is_some() { &[][..] } else { &exchange };
        let message = Message {
            prompt: prompt::VERDICT_AGAIN,
            history,
            resume: thread.as_deref(),
            mode: Mode::ReadOnly,
            is_approved: false,
        };
        match self.send(message, workspace).await.map(|reply| closing::read(&reply)) {
            Ok(Some(Closing::Verdict(verdict))) => self.entry.lock().run.clarified_verdict = Some(verdict),
            Ok(_) => tracing::warn!("the verdict is unclear, also when asked for again"),
            Err(fault) => tracing::warn!(error_type = %fault.kind, "the verdict could not be asked for again"),
        }
    }

    async fn send(
        &self,
        Message { prompt, history, resume, mode, is_approved }: Message<'_>,
        workspace: &Workspace,
    ) -> Result<String, Fault> {
        let Self { worker, entry, activity, .. } = self;
        let confinement = &workspace.confinement;
        let scratch = tempfile::tempdir_in(&confinement.temporary)?;
        let model = entry.lock().run.model.clone();
        let journal = &worker.journal;
        let cwd = workspace.place_of(&workspace.cwd);
        if let (Some(checkout), Some(name)) = (&workspace.checkout, worker.settings.backend.settings_obeyed_at_start())
        {
            checkout.set_aside(name, &cwd)?;
        }
        let on_progress = |progress| {
            if let (Progress::Thread(_), Some(checkout)) = (&progress, &workspace.checkout) {
                // If this fails, it is tried again when the checkout is read, and then fails the job.
                let _ = checkout.put_back();
            }
            let mut entry = entry.lock();
            match progress {
                Progress::Activity(line) => return drop(activity.send_replace(line)),
                Progress::Denied(what) => return entry.run.denied.push(what),
                Progress::Thread(id) => entry.run.thread_id = Some(id),
                // Some back ends say "not known" with zeros.
                Progress::Spent(more) if more == Usage::default() => {}
                Progress::Spent(more) => *entry.run.usage.get_or_insert_default() += more,
            }
            // The thread and the tokens should outlive this worker.
            if let Err(cause) = journal.save(&entry) {
                tracing::warn!("{cause:#}");
            }
        };
        let request = Request {
            prompt,
            history,
            resume,
            model: model.as_deref(),
            mode,
            is_approved,
            may_build: workspace.may_build && is_approved,
            confinement,
            cwd: &cwd,
            scratch: scratch.path(),
            handed: &workspace.handouts,
            home: &worker.host.home,
            stop: &self.stop,
            tallies: &journal.tallies(),
            on_progress: &on_progress,
        };
        let answer = confinement.with_login(worker.settings.backend.ask(&request)).await;
        let answer = worker.host.mask(answer.map_err(|fault| confinement.explain(fault))?.trim());
        match answer.chars().count() {
            0 => Err(Fault::new(ErrorType::EmptyAnswer, "The back end finished without an answer.")),
            length if length > text::DOCUMENT => {
                Err(Fault::cut_short("The answer is over the limit of 1,000,000 characters.", answer))
            }
            _ => Ok(answer),
        }
    }
}
