//! One request to the back end, and those that follow it: for late notes, an invalid plan, or an unclear verdict.

use std::time::Duration;

use tokio::time::timeout;

use super::{
    backends::{Fault, Progress, Request},
    job::Job,
    notes::Untold,
    room::unless_refused,
    workspace::Workspace,
};
use crate::domain::{
    jobs::{
        Turn,
        brief::{Commands, PromptContext, Reach},
        closing::{self, Closing},
        plan_block, prompt,
        protocol::JudgePlan,
        run::{ErrorType, Usage},
    },
    tasks::{Mode, TaskKind, review::Verdict},
    text,
};

/// How long a finished answer waits for the room to say whether there are notes.
const PATIENCE: Duration = Duration::from_secs(2);

/// What a turn may do.
#[derive(Clone, Copy)]
enum TurnKind {
    Work,
    Answer,
}

/// What a back end is sent, apart from where it runs.
struct Message<'a> {
    prompt: &'a str,
    history: &'a [Turn],
    resume: Option<&'a str>,
    kind: TurnKind,
}

impl Job<'_> {
    /// Asks the model, and returns its final answer. `changed` are the paths that the task's runs have changed so far.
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
        let context = PromptContext {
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
            guides: &workspace.guides,
            checkout: workspace
                .checkout
                .as_ref()
                .map(|_| Commands { prepared: &workspace.prepared, check: workspace.check.as_deref() }),
        };
        let brief = spec.brief(context, |names, budget| {
            if is_agent { worker.name_files(workspace, names) } else { worker.read_files(workspace, names, budget) }
        });
        self.entry.lock().run.left_out = brief.left_out;
        if !settings.backend.has_threads() {
            self.entry.lock().run.thread_id = Some(self.session.as_deref().unwrap_or(&spec.task_id).into());
        }
        let message = Message { prompt: &brief.prompt, history: &brief.history, resume, kind: TurnKind::Work };
        self.notes.mark_all_untold();
        let answered = self.send(message, workspace).await?;
        let mut turns = brief.history;
        turns.push(Turn { asked: brief.prompt, answered });

        // The model is asked again for as long as the owner has said something that it lacks.
        loop {
            let mut answer = turns.last().map(|turn| turn.answered.clone()).unwrap_or_default();
            let mut untold = self.untold_notes().await;
            if untold.is_none() && self.fix_verdict_or_plan(&mut answer, &turns, workspace).await? {
                untold = self.untold_notes().await;
            }
            let Some(untold) = untold else { return Ok(answer) };
            self.notes.mark_told(&untold);
            self.entry.lock().run.clarified_verdict = None;
            self.log.say("[The model is asked again, with the owner's note.]");
            let answered = self.follow_up(&untold.message, &turns, TurnKind::Work, workspace).await;
            let answered =
                answered.map_err(|fault| Fault { partial: format!("{answer}\n\n{}", fault.partial), ..fault })?;
            turns.push(Turn { asked: untold.message, answered });
        }
    }

    async fn untold_notes(&self) -> Option<Untold> {
        // If the room does not answer in time, the result will wait for the owner as one that may have missed a note.
        self.stop.run_until_cancelled(timeout(PATIENCE, self.notes.refresh(&self.worker.room, self.spec))).await;
        self.notes.untold()
    }

    /// Asks once more for a verdict or a plan that cannot be used. Says whether that may have taken a turn.
    async fn fix_verdict_or_plan(
        &self,
        answer: &mut String,
        turns: &[Turn],
        workspace: &Workspace,
    ) -> Result<bool, Fault> {
        let Self { spec, .. } = self;
        let closing = closing::read(answer);
        let lacks_verdict = match closing {
            Some(Closing::Unclear) => spec.takes_closing_line && spec.kind != TaskKind::Goal,
            Some(Closing::Verdict(_) | Closing::Question(_)) => false,
            None => spec.kind == TaskKind::Review,
        };
        let has_plan = match closing {
            Some(Closing::Question(_)) => false,
            _ if spec.kind == TaskKind::Goal => !matches!(closing, Some(Closing::Verdict(Verdict::Fail))),
            _ => spec.takes_plan && plan_block::tagged(answer).is_some(),
        };
        if lacks_verdict {
            self.clarify_verdict(answer, workspace).await;
        }
        if has_plan {
            self.mend_plan(answer, turns, workspace).await?;
        }
        Ok(lacks_verdict || has_plan)
    }

    /// Sends a plan that the room would refuse back to the model, once. The room judges what comes of that.
    async fn mend_plan(&self, answer: &mut String, turns: &[Turn], workspace: &Workspace) -> Result<(), Fault> {
        let is_goal = self.spec.kind == TaskKind::Goal;
        let block = plan_block::in_answer(answer, is_goal);
        let question = JudgePlan { task_id: self.spec.task_id.clone(), answer: answer.clone() };
        let judged = self.stop.run_until_cancelled(self.worker.room.ask(&question)).await.map(unless_refused);
        let Some(Ok(Some(Some(reason)))) = judged else { return Ok(()) };
        self.log.say(&format!("[The plan goes back to the model: {reason}]"));
        let reply = match self.follow_up(&prompt::plan_again(&reason), turns, TurnKind::Answer, workspace).await {
            Ok(reply) => reply,
            Err(fault) if is_goal => return Err(fault),
            Err(_) => return Ok(()),
        };
        match (plan_block::expected(&reply), block) {
            (Some(mended), Some(block)) => block.replace(answer, &mended.json),
            (Some(mended), None) => *answer += &format!("\n\n{}", plan_block::fenced(&mended.json)),
            // The model may have a question for the owner after all.
            (None, None) => *answer += &format!("\n\n{reply}"),
            (None, Some(_)) => {}
        }
        Ok(())
    }

    /// Asks the model for a clear verdict. If this fails too, the answer stands as it is, and the room leaves it to the
    /// owner.
    async fn clarify_verdict(&self, answer: &str, workspace: &Workspace) {
        let asked = text::preview(&self.spec.request.words(self.spec.kind), text::NOTE);
        let exchange = [Turn { asked, answered: answer.into() }];
        let reply = self.follow_up(prompt::VERDICT_AGAIN, &exchange, TurnKind::Answer, workspace).await;
        match reply.map(|reply| closing::read(&reply)) {
            Ok(Some(Closing::Verdict(verdict))) => self.entry.lock().run.clarified_verdict = Some(verdict),
            Ok(_) => tracing::warn!("the verdict is unclear, also when asked for again"),
            Err(fault) => tracing::warn!(error_type = %fault.kind, "the verdict could not be asked for again"),
        }
    }

    /// Sends a further turn in this run's thread. `turns` are told again if the back end cannot resume that.
    async fn follow_up(
        &self,
        prompt: &str,
        turns: &[Turn],
        kind: TurnKind,
        workspace: &Workspace,
    ) -> Result<String, Fault> {
        let retold = || Message { prompt, history: turns, resume: None, kind };
        let thread = self.entry.lock().run.thread_id.clone().filter(|id| self.worker.settings.backend.can_resume(id));
        if thread.is_some() {
            match self.send(Message { history: &[], resume: thread.as_deref(), ..retold() }, workspace).await {
                Err(fault) if fault.kind == ErrorType::ThreadLost => {}
                outcome => return outcome,
            }
        }
        self.send(retold(), workspace).await
    }

    async fn send(
        &self,
        Message { prompt, history, resume, kind }: Message<'_>,
        workspace: &Workspace,
    ) -> Result<String, Fault> {
        let Self { worker, entry, log, .. } = self;
        let (mode, is_approved, notes) = match kind {
            TurnKind::Work => (self.spec.mode, self.spec.is_approved, Some(self.notes)),
            TurnKind::Answer => (Mode::ReadOnly, false, None),
        };
        let confinement = &workspace.confinement;
        let scratch = tempfile::tempdir_in(&confinement.temporary)?;
        let model = entry.lock().run.model.clone();
        let journal = &worker.journal;
        let cwd = workspace.path_in_checkout(&workspace.cwd);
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
                Progress::Denied(what) => {
                    log.say(&format!("[Denied: {what}]"));
                    return entry.run.denied.push(what);
                }
                Progress::Thread(id) => entry.run.thread_id = Some(id),
                // Some back ends say "not known" with zeros.
                Progress::Spent(more) if more == Usage::default() => {}
                Progress::Spent(more) => *entry.run.usage.get_or_insert_default() += more,
            }
            // The thread's id and the tokens spent are saved at once, so that they outlive this worker.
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
            log,
            notes,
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
