//! Turning a task, and the thread that it continues, into what its model is sent.

use std::{collections::BTreeSet, path::Path};

use super::{Worker, assignment::Assignment, backends::Turn, job::Job, recovery::Aim};
use crate::{
    client::Failure,
    domain::{
        jobs::{prompt, run::Run},
        text,
    },
};

const LONGEST_THREAD: usize = 20;
const MOST_CHANGES_TOLD: usize = 200;

/// What was said before. The room holds it, so it outlives the worker.
#[derive(Default)]
pub struct Thread {
    /// The back end's own id for it.
    pub id: Option<String>,
    /// Oldest first.
    pub turns: Vec<Turn>,
    files: Vec<String>,
    /// It goes back further than `turns`.
    is_longer: bool,
}

pub struct Brief {
    pub prompt: String,
    /// The turns that must be told again, because the back end does not remember them.
    pub history: Vec<Turn>,
    pub left_out: Vec<String>,
}

impl Assignment {
    pub fn own_words(&self) -> String {
        match self.consultation {
            Some(_) => self.instructions.clone(),
            None => format!("{}\n\n{}", self.title, self.instructions),
        }
    }

    /// The task, or the request to revise its result, followed by `notes`.
    pub fn request(&self, aim: Aim, notes: &str) -> String {
        let request = match aim {
            Aim::Revision => {
                "Your last answer was sent back, or your question answered. Go on as the notes say, and answer in full."
                    .into()
            }
            Aim::Whole | Aim::Remainder => self.own_words(),
        };
        request + notes
    }

    fn opening(&self, is_agent: bool) -> &'static str {
        match &self.consultation {
            Some(asked) => prompt::for_consultation(asked.kind),
            None if self.reviews.is_some() => prompt::FOR_A_REVIEW,
            None if self.answers.is_some() => prompt::FOR_A_MENTION,
            None => prompt::for_job(self.mode, is_agent),
        }
    }

    fn closing(&self) -> String {
        if self.reviews.is_some() {
            format!("{} {}", prompt::CLOSING, prompt::VERDICT_REQUIRED)
        } else if self.takes_closing_line() {
            format!("{} {}", prompt::CLOSING, prompt::CLOSING_LINE_ALLOWED)
        } else if self.answers.is_some() {
            String::new()
        } else {
            prompt::CLOSING.into()
        }
    }

    fn was_edited(&self) -> bool {
        self.latest_event.is_some() || self.events.iter().any(|event| event.action == "edited")
    }
}

fn remainder(changes: Option<&BTreeSet<String>>) -> String {
    let changes = match changes {
        Some(changes) if changes.is_empty() => "It changed no file.".into(),
        Some(changes) => {
            format!("It changed {} paths:\n{}", changes.len(), prompt::list(changes.iter().take(MOST_CHANGES_TOLD)))
        }
        None => "What it changed is not known: look at `git status` and `git log`.".into(),
    };
    prompt::section(
        "Already under way",
        &format!(
            "An earlier attempt at this broke off. {changes}\n\nDo not start over, and repeat no step that is done. \
             Inspect the current state, then do only what remains."
        ),
    )
}

/// The question stands at the start, and the newest lines of a log at the end.
fn without_middle(request: &str, kept: usize, dropped: usize) -> String {
    format!("{}\n[…]\n{}", text::head(request, kept), &request[text::head(request, kept + dropped).len()..])
}

impl Worker {
    pub(super) async fn earlier_thread(&self, task: &Assignment, aim: Aim) -> Result<Thread, Failure> {
        let mut thread = Thread::default();
        let mut next = task.continues.clone();
        for _ in 0..LONGEST_THREAD {
            let Some(id) = next.take() else { break };
            // A refusal means that the task was reassigned to us, and its thread is another worker's.
            let Some(earlier) = self.room.visible_task(&id).await? else { break };
            let is_ours = |run: &&Run| run.backend == self.settings.backend.name();
            thread.id = thread.id.or_else(|| task.resumable_thread(earlier.run.as_ref().filter(is_ours)?));
            let note = earlier.approval_note.as_deref().map(|note| prompt::section("The owner's note", note));
            let asked = earlier.request(Aim::Whole, &note.unwrap_or_default());
            if let Some(answered) = earlier.result {
                thread.turns.insert(0, Turn { asked, answered });
                thread.files.extend(earlier.consultation.into_iter().flat_map(|asked| asked.files));
            }
            next = earlier.continues;
        }
        thread.is_longer = next.is_some();
        if aim == Aim::Revision {
            thread
                .turns
                .extend(self.last_answer(task).await?.map(|answered| Turn { asked: task.own_words(), answered }));
        }
        Ok(thread)
    }

    /// The result that was sent back, or the question that was answered.
    async fn last_answer(&self, task: &Assignment) -> Result<Option<String>, Failure> {
        let latest = match task.latest_event {
            Some(event) => Some(self.room.task_from(&task.id, event).await?),
            None => None,
        };
        let mut events = task.events.iter().chain(latest.iter().flat_map(|latest| &latest.events));
        let Some(answer) = events.rfind(|event| event.action == "result_reported" || event.action == "asked") else {
            return Ok(None);
        };
        self.room.whole_details(&task.id, answer.id).await.map(Some)
    }
}

impl Job<'_> {
    /// `is_remembered` says that the back end resumes the thread by itself.
    pub fn brief(&self, root: &Path, cwd: &Path, is_remembered: bool) -> Brief {
        let Self { worker, task, thread, background, .. } = self;
        let aim = self.aim;
        let mut request = task.request(aim, &background.notes);
        let is_agent = worker.settings.backend.is_agent();
        // The exchange that holds the task may not fit the budget.
        if aim == Aim::Revision && (!is_remembered || task.was_edited()) {
            request += &prompt::section("The task", &task.own_words());
        }
        let excess = if is_agent { 0 } else { request.chars().count().saturating_sub(worker.settings.context_budget) };
        if excess > 0 {
            request = without_middle(&request, worker.settings.context_budget / 2, excess);
        }
        let mut budget = worker.settings.context_budget.saturating_sub(request.chars().count());
        let mut told = if aim == Aim::Revision && is_remembered { String::new() } else { background.text.clone() };
        let surplus = if is_agent { 0 } else { told.chars().count().saturating_sub(budget * 3 / 4) };
        if surplus > 0 {
            told = without_middle(&told, budget * 3 / 8, surplus);
        }
        budget = budget.saturating_sub(told.chars().count());

        let mut files = task.consultation.as_ref().map(|asked| asked.files.clone()).unwrap_or_default();
        // A follow-up that names no file is still about the ones before.
        if files.is_empty() && !is_agent {
            files.clone_from(&thread.files);
        }
        let mut seen = BTreeSet::new();
        files.retain(|name| seen.insert(name.clone()));

        let turns = if is_remembered { &[][..] } else { &thread.turns };
        let for_files = if files.is_empty() && background.files.is_empty() { 0 } else { budget / 2 };
        let mut history = Vec::new();
        for turn in turns.iter().rev() {
            match budget.checked_sub(turn.asked.chars().count() + turn.answered.chars().count()) {
                Some(rest) if rest >= for_files => budget = rest,
                _ => break,
            }
            history.insert(0, turn.clone());
        }

        let mut attached = if is_agent {
            worker.name_files(root, cwd, &files)
        } else {
            worker.read_files(cwd, &files, &background.files, budget)
        };
        if is_agent && !background.files.is_empty() {
            let paths = background.files.iter().map(|file| format!("{}: {}", file.label, file.path.display()));
            attached.text += &prompt::section("Files from the room", &prompt::list(paths));
        }
        attached.left_out.extend(background.left_out.iter().chain(&self.uncopied).cloned());
        if surplus > 0 {
            attached
                .left_out
                .push(format!("{surplus} characters from the middle of the background: over the context budget"));
        }
        if excess > 0 {
            let cut = format!("{excess} characters from the middle of the request: over the context budget");
            attached.left_out.insert(0, cut);
        }
        if thread.is_longer && !is_remembered {
            attached.left_out.push(format!("this thread before its last {LONGEST_THREAD} exchanges"));
        }
        if history.len() < turns.len() {
            attached.left_out.push(format!(
                "the first {} exchanges of this thread: over the context budget",
                turns.len() - history.len()
            ));
        }
        if !attached.left_out.is_empty() {
            attached.text += &prompt::section("Left out", &prompt::list(&attached.left_out));
        }
        if aim == Aim::Remainder {
            attached.text += &remainder(self.all_changes().as_ref());
        }
        Brief {
            prompt: prompt::compose(
                task.opening(is_agent),
                task.mode,
                &request,
                &(told + &attached.text),
                &task.closing(),
            ),
            history,
            left_out: attached.left_out,
        }
    }
}
