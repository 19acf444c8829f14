//! Putting before the owner what waits for them, and carrying out their answer.

use anyhow::Result;

use crate::{
    cli::{
        FOLLOW_SECONDS, Session,
        asking::{Choice, Keyboard},
        output,
        render::{self, section},
        task_page,
    },
    domain::{
        access::policy::Action,
        jobs::changes::Totals,
        spelling::short,
        tasks::{Dependencies, Status, inbox::Reason, review::Verdict},
        text,
    },
    room::{DecisionArgs, Need, TaskView},
};

const WAIT: Choice = ("wait", "leave it for now");
const LOG: Choice = ("log", "show its log");

/// A decision, with what comes with it. Unless it names a task, it is on the one that was shown.
type Decided = Option<(Action, DecisionArgs)>;

fn plain(action: Action) -> Decided {
    Some((action, DecisionArgs::default()))
}

/// `None` if the note is left empty.
async fn with_note(action: Action, question: &str, keyboard: &mut Keyboard) -> Result<Decided> {
    let note = keyboard.text(question).await?;
    Ok((!note.is_empty()).then(|| (action, DecisionArgs { note: Some(note), ..DecisionArgs::default() })))
}

impl Session {
    /// Returns once the owner has decided, here or elsewhere, or has left it for now.
    pub(super) async fn raise(&self, need: &Need, keyboard: Option<&mut Keyboard>) -> Result<()> {
        let task = self.room.whole_task(&self.owner, &need.task_id).await?;
        // Its outline and its change are read after this version, which is the one that is decided on.
        if task.version != need.version {
            return Ok(());
        }
        let reason = if task.status == Status::Completed { Reason::Unlanded } else { need.kind };
        output::say(&self.page_for(reason, &task).await?)?;
        // It goes on by itself once the project's worker is back.
        if reason == Reason::Blocked && task.status != Status::Queued {
            return Ok(());
        }
        let Some(keyboard) = keyboard else {
            return output::say("\n`agent-bridge inbox` has the commands that decide on it. Waiting; Ctrl-C stops.");
        };
        loop {
            let decided = tokio::select! {
                decided = self.ask_about(reason, &task, keyboard) => decided?,
                settled = self.until_changed(&task) => return settled.and_then(|()| output::say("\nIt has changed meanwhile.")),
            };
            let Some((action, mut ruling)) = decided else {
                return output::say(&format!("It waits. `agent-bridge show {} --follow` asks again.", short(&task.id)));
            };
            if ruling.task_id.is_empty() {
                (ruling.task_id, ruling.version) = (task.id.to_string(), Some(task.version));
            }
            match self.room.decide(&self.owner, action, ruling).await {
                Ok(_) => return output::say(""),
                Err(refusal) => output::say(&format!("That was refused: {}", refusal.message))?,
            }
        }
    }

    async fn until_changed(&self, task: &TaskView) -> Result<()> {
        loop {
            let seen = self.room.newest_seq();
            if self.room.task(&self.owner, &task.id, 0).await?.version() != task.version {
                return Ok(());
            }
            self.room.activity(seen, FOLLOW_SECONDS).await;
        }
    }

    async fn page_for(&self, reason: Reason, task: &TaskView) -> Result<String> {
        let heading = |what: &str| format!("\n{what}\n{}", render::quote(&task.title));
        let who = task.claimed_by.as_deref().unwrap_or("its agent");
        Ok(match reason {
            Reason::Proposal if task.is_plan() => {
                let what = if task.extends.is_some() { "more steps" } else { "a plan" };
                let outline = task_page::outline(&self.room.outline(&self.owner, &task.id).await?);
                format!("\n{} proposes {what} ({}):\n{outline}", task.created_by, short(&task.id))
            }
            Reason::Proposal => heading("A proposal") + &section("Instructions", Some(&task.instructions)),
            Reason::Question => {
                heading(&format!("{who} has a question on")) + &section("Question", task.question.as_deref())
            }
            Reason::Result => heading(&format!("The result ({})", short(&task.id))) + &self.result_page(task).await,
            Reason::Failed => {
                heading("This has failed") + &section("Why", task.failure.as_deref().or(task.result.as_deref()))
            }
            Reason::Unlanded => {
                heading("This is accepted, but has not landed") + &section("Why", task.landing_reason())
            }
            Reason::Stalled => heading(&format!("{who} has gone silent on")),
            _ => heading("This is blocked") + &section("It waits for", task.waiting_for.as_deref()),
        })
    }

    /// The room's own findings come last, next to the question.
    async fn result_page(&self, task: &TaskView) -> String {
        let mut page =
            section("Reported", task.result.as_deref().map(|result| text::preview(result, text::NOTE)).as_deref());
        if task.has_diff() {
            page += &match self.changed_by(&task.id).await {
                Ok(changes) => {
                    let lines = changes
                        .iter()
                        .map(|each| format!("{} {} ({})", each.change, text::one_line(&each.name()), each.size()));
                    section(&format!("Changed: {}", Totals::of(&changes)), Some(&text::bullets(lines)))
                }
                Err(cause) => section("Its change cannot be shown", Some(&format!("{cause:#}"))),
            };
        }
        if let Some(review) = task.review.as_ref().filter(|review| review.verdict == Some(Verdict::Fail)) {
            page += &section("What its last review found", review.findings.as_deref());
        }
        page += &render::comes_with(&task.preview.comes_with);
        if let Some(view) = &task.check {
            page += &section("Mind the tests", view.check.caution().as_deref());
            page += &section("What the check said", view.output.as_deref());
        }
        page.extend(task.check_summary().map(|verdict| format!("\nCheck: {verdict}.\n")));
        page.extend(task.warning.map(|warning| format!("Warning: {warning}\n")));
        page
    }

    async fn ask_about(&self, reason: Reason, task: &TaskView, keyboard: &mut Keyboard) -> Result<Decided> {
        let accepting = task.preview.accepting.as_deref().unwrap_or("Accept");
        let is_broken = task.dependencies == Some(Dependencies::Broken);
        let (question, mut choices) = match reason {
            Reason::Question => {
                return with_note(Action::AnswerTask, "\nYour answer?", keyboard).await;
            }
            Reason::Unlanded => ("What now?".into(), vec![("again", "try again to land it"), WAIT]),
            Reason::Proposal => {
                let no = if self.room.outline(&self.owner, &task.id).await?.answers_a_goal {
                    "ask for another plan, with a note"
                } else {
                    "reject it, with a note"
                };
                ("Start it?".into(), vec![("yes", "approve"), ("no", no)])
            }
            Reason::Result => {
                (format!("{accepting}?"), vec![("yes", "accept"), ("no", "send it back, with a note"), LOG])
            }
            Reason::Blocked if is_broken => {
                ("What now?".into(), vec![("run", "run it without what cannot complete"), WAIT])
            }
            Reason::Blocked => ("What now?".into(), vec![WAIT]),
            _ => ("What now?".into(), vec![("retry", "try again"), ("note", "try again, with a note"), LOG, WAIT]),
        };
        if reason == Reason::Result && task.has_diff() {
            choices.insert(1, ("diff", "show the diff"));
        }
        if task.plan_id.is_some() {
            choices.extend([("cancel", "cancel this step"), ("plan", "cancel the whole plan")]);
        } else if reason != Reason::Unlanded {
            choices.push(("cancel", "cancel it"));
        }
        loop {
            let decided = match keyboard.choose(&question, &choices).await? {
                "yes" => plain(Action::ApproveTask),
                "no" => with_note(Action::RejectTask, "What should change?", keyboard).await?,
                "retry" => plain(Action::ReassignTask),
                "note" => with_note(Action::ReassignTask, "What should it know?", keyboard).await?,
                "run" => {
                    let can_complete =
                        task.after.iter().filter(|link| Dependencies::of([link.status]) != Dependencies::Broken);
                    let depends_on = Some(can_complete.map(|link| link.id.to_string()).collect());
                    Some((Action::ReassignTask, DecisionArgs { depends_on, ..DecisionArgs::default() }))
                }
                "cancel" => plain(Action::CancelTask),
                "plan" => task.plan_id.as_ref().map(|plan| {
                    (Action::CancelTask, DecisionArgs { task_id: plan.to_string(), ..DecisionArgs::default() })
                }),
                "again" => plain(Action::LandTask),
                "diff" => {
                    self.show_diff(&task.id).await.or_else(|cause| output::say(&format!("{cause:#}"))).map(|()| None)?
                }
                "log" => self.log(&task.id, false).await.map(|()| None)?,
                _ => return Ok(None),
            };
            if decided.is_some() {
                return Ok(decided);
            }
        }
    }
}
