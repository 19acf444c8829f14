//! What a model is told besides its task: its role, its plan, its inputs, and what came before it.

use std::{fs, path::PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;
use tempfile::TempDir;

use super::{
    Worker,
    assignment::{Assignment, Attachment, Review},
    link::unless_refused,
    site::Earlier,
};
use crate::domain::{
    id::FileId,
    jobs::prompt::{self, section},
    spelling::short,
    talk::file::safe_name,
    tasks::{Mode, review::Verdict},
    text,
};

/// The events in which a holder says what it did.
const ACCOUNTS: [&str; 5] = ["progress", "released", "handed_over", "failed", "result_reported"];
const LONGEST_ACCOUNT: usize = 2_000;
const COMMENTS_BEFORE_A_MENTION: usize = 30;

/// A file of the room's, on disk for the length of the job.
pub struct Handed {
    pub label: String,
    pub path: PathBuf,
}

pub struct Background {
    /// Sections of the prompt.
    pub text: String,
    /// Sections that belong with the request, because the model must follow them.
    pub notes: String,
    pub files: Vec<Handed>,
    pub left_out: Vec<String>,
    /// The work that the job builds on, and what earlier runs of its own task did.
    pub inputs: Vec<Earlier>,
    pub own_work: Option<Earlier>,
    pub folder: TempDir,
}

#[derive(Deserialize)]
struct RoleContext {
    profile: String,
}

#[derive(Deserialize)]
struct Conversation {
    title: String,
    comments: Vec<Comment>,
    next_cursor: i64,
    has_more: bool,
    #[serde(default)]
    files: Vec<Attachment>,
}

#[derive(Deserialize)]
struct Comment {
    id: i64,
    actor: String,
    body: String,
}

impl Background {
    pub fn empty(worker: &Worker) -> Result<Self> {
        let folder = worker.temporary_folder()?;

        Ok(Self {
            text: String::new(),
            notes: String::new(),
            files: Vec::new(),
            left_out: Vec::new(),
            inputs: Vec::new(),
            own_work: None,
            folder,
        })
    }

    fn keep(&self, name: &str, content: &[u8]) -> Result<PathBuf> {
        let number = fs::read_dir(self.folder.path())?.count() + 1;
        let path = self.folder.path().join(format!("{number}-{}", safe_name(name)));
        fs::write(&path, content)?;
        Ok(path)
    }
}

impl Worker {
    pub(super) async fn gather(&self, task: &Assignment) -> Result<Background> {
        let mut background = Background::empty(self)?;
        if let Some(role) = task.covered_role() {
            let asked = json!({ "role": role, "checkpoint_limit": 0 });
            for context in unless_refused(self.room.call::<RoleContext>("get_role_context", asked).await)?.iter() {
                background.text +=
                    &section(&format!("Your role: {role}"), &format!("{}\n\n{}", prompt::AS_A_COVER, context.profile));
            }
        }
        if let Some(plan) = &task.plan {
            let whole = if plan.truncated { self.room.visible_task(&plan.id).await? } else { None };
            let goal = whole.as_ref().map_or(&plan.goal, |whole| &whole.instructions);
            background.text +=
                &section("The plan that this is part of", format!("{}\n\n{goal}", plan.title).trim_end());
            let notes = match &whole {
                Some(whole) => self.standing_notes(whole).await?,
                None => plan.notes.clone(),
            };
            if !notes.is_empty() {
                background.notes += &section("The owner's notes on the plan", &prompt::list(notes));
            }
        }
        self.add_inputs(task, &mut background).await?;
        self.add_files(&task.files, "attached to your task", &mut background).await?;
        self.add_conversation(task, &mut background).await?;
        self.add_earlier_attempts(task, &mut background).await?;
        background.notes += &self.notes(task).await?;
        if self.can_write(task) && self.journal.ledger(&task.id).account_unless_superseded(&task.net()).is_none() {
            background.own_work = self.work_of(task, &background).await?;
        }
        Ok(background)
    }

    async fn add_inputs(&self, task: &Assignment, background: &mut Background) -> Result<()> {
        let ids: Vec<_> = task.reviews.iter().chain(&task.depends_on).collect();
        let share = self.settings.context_budget / 3 / ids.len().max(1);
        for id in ids {
            let Some(input) = self.room.visible_task(id).await? else { continue };
            let is_reviewed = task.reviews.as_ref() == Some(id);
            let name = format!("task {}", short(id));
            let result = input.result.as_deref().unwrap_or_default();
            let mut body = format!("{}\n\n", input.title);
            if is_reviewed {
                body += &format!(
                    "It asked for this:\n\n{}{}\n\n",
                    text::preview(&input.instructions, share),
                    self.notes(&input).await?
                );
            }
            body += &format!(
                "Its result, by {}:\n\n{}",
                input.claimed_by.as_deref().unwrap_or("the team"),
                text::preview(result, share)
            );
            background.text +=
                &section(&format!("{}: {name}", if is_reviewed { "Under review" } else { "Input" }), &body);
            if text::head(result, share).len() < result.len() {
                background
                    .left_out
                    .push(format!("the result of {name} after {share} characters, which is whole among the files"));
                let path = background.keep("result.md", result.as_bytes())?;
                background.files.push(Handed { label: format!("the whole result of {name}"), path });
            }
            self.add_files(&input.files, &format!("from {name}"), background).await?;
            let Some(work) = self.work_of(&input, background).await? else { continue };
            if let (true, Some(path)) = (is_reviewed, &work.patch) {
                background.files.push(Handed { label: format!("the patch of {name}"), path: path.clone() });
            }
            background.inputs.push(work);
        }
        if let Some(id) = task.continues.as_ref().filter(|_| self.settings.isolate && task.consultation.is_none())
            && let Some(earlier) = self.room.visible_task(id).await?
        {
            background.inputs.extend(self.work_of(&earlier, background).await?);
        }
        Ok(())
    }

    /// `None` if no run of the task has left anything to build on.
    async fn work_of(&self, task: &Assignment, background: &Background) -> Result<Option<Earlier>> {
        let net = task.net();
        if net.commit.is_none() && net.patch.is_none() {
            return Ok(None);
        }
        let patch = self.fetch(net.patch.as_ref(), "changes.patch", background).await?;
        let base_patch =
            self.fetch(net.base_patch.as_ref().filter(|_| self.settings.isolate), "base.patch", background).await?;
        Ok(Some(Earlier { task: task.id.clone(), net, patch, base_patch }))
    }

    /// `None` for a file that has been redacted.
    async fn fetch(&self, file: Option<&FileId>, name: &str, background: &Background) -> Result<Option<PathBuf>> {
        let Some(file) = file else { return Ok(None) };
        unless_refused(self.room.download(file).await)?.map(|content| background.keep(name, &content)).transpose()
    }

    async fn add_files(&self, files: &[Attachment], origin: &str, background: &mut Background) -> Result<()> {
        for file in files {
            let label = format!("{} ({origin})", file.name);
            if !self.settings.backend.is_agent() && !file.media_type.starts_with("text/") {
                background.left_out.push(format!("{label}: not text"));
                continue;
            }
            match self.fetch(Some(&file.id), &file.name, background).await? {
                Some(path) => background.files.push(Handed { label, path }),
                None => background.left_out.push(format!("{label}: redacted")),
            }
        }
        Ok(())
    }

    async fn add_conversation(&self, task: &Assignment, background: &mut Background) -> Result<()> {
        let (Some(topic), Some(mention)) = (&task.topic_id, task.answers) else { return Ok(()) };
        let mut comments = Vec::new();
        let mut cursor = 0;
        let page = loop {
            let asked = json!({ "topic_id": topic, "after_comment_id": cursor, "limit": 200 });
            let mut page: Conversation = self.room.call("get_topic", asked).await?;
            comments.append(&mut page.comments);
            let earlier = comments.iter().filter(|comment| comment.id < mention).count();
            comments.drain(..earlier.saturating_sub(COMMENTS_BEFORE_A_MENTION));
            cursor = page.next_cursor;
            if !page.has_more || cursor >= mention {
                break page;
            }
        };
        let said = |comment: &Comment| format!("\n\n[{}] {}: {}", comment.id, comment.actor, comment.body);
        let opening = format!(
            "{}\n\nYou are {}. Write @name only if that agent must answer you.",
            page.title, self.settings.name
        );
        background.text += &section("The topic", &(opening + &comments.iter().map(said).collect::<String>()));
        self.add_files(&page.files, "attached to the topic", background).await
    }

    async fn add_earlier_attempts(&self, task: &Assignment, background: &mut Background) -> Result<()> {
        if let Some(saved) = &task.checkpoint {
            let mut body =
                format!("Saved by {}. {}\n\n{}", saved.actor, saved.note.as_deref().unwrap_or_default(), saved.summary);
            body += &format!("\n\nNext action: {}", saved.next_action);
            body.extend(saved.blockers.as_ref().map(|blockers| format!("\n\nBlockers: {blockers}")));
            body.extend(saved.artifacts.as_ref().map(|artifacts| format!("\n\nArtifacts: {artifacts}")));
            background.text += &section("The last checkpoint", &body);
        }
        if !task.was_held_before() || (task.mode == Mode::ReadOnly && task.covered_role().is_none()) {
            return Ok(());
        }
        let latest = match task.latest_event {
            Some(event) => Some(self.room.task_from(&task.id, event).await?),
            None => None,
        };
        let mut accounts = Vec::new();
        for event in &latest.as_ref().unwrap_or(task).events {
            if let (true, Some(details)) = (ACCOUNTS.contains(&&*event.action), &event.details) {
                accounts.push(format!(
                    "{}, {}: {}",
                    event.actor,
                    event.action,
                    text::preview(details, LONGEST_ACCOUNT)
                ));
            }
        }
        if !accounts.is_empty() {
            background.text += &section("What earlier attempts said", &prompt::list(accounts));
        }
        Ok(())
    }

    /// Oldest first.
    async fn standing_notes(&self, task: &Assignment) -> Result<Vec<String>> {
        if task.notes.is_empty() {
            return Ok(task.approval_note.iter().cloned().collect());
        }
        let mut notes = Vec::new();
        for note in &task.notes {
            let mut text = note.note.clone();
            if note.truncated {
                let events = self.room.task_from(&task.id, note.event).await?.events;
                text = events.into_iter().next().and_then(|event| event.details).unwrap_or(text);
            }
            notes.push(
                note.question.as_ref().map(|question| format!("Asked: {question}\nAnswered: ")).unwrap_or_default()
                    + &text,
            );
        }
        Ok(notes)
    }

    /// The owner's notes, and then a reviewer's findings.
    async fn notes(&self, task: &Assignment) -> Result<String> {
        let mut sections = match &self.standing_notes(task).await?[..] {
            [] => String::new(),
            [only] => section("The owner's note", only),
            notes => section("The owner's notes, oldest first", &prompt::list(notes)),
        };
        if let Some(Review { by: Some(by), verdict: Some(Verdict::Fail), findings: Some(findings) }) = &task.review {
            sections += &section(&format!("The findings of the reviewer {by}, who is not the owner"), findings);
        }
        Ok(sections)
    }
}
