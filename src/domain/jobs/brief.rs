//! Turning a job into what its model is sent.

use std::collections::BTreeSet;

use super::{
    Aim, Attachment, JobSpec, Stage, TaskRequest, Turn,
    prompt::{self, section},
};
use crate::domain::{access::identity::OWNER, spelling::short, tasks::TaskKind, text};

const MOST_CHANGES_TOLD: usize = 200;
/// A prompt shows this many characters of a diff. An agent gets a longer diff as a file too.
pub const LONGEST_DIFF: usize = 40_000;

/// What only the worker knows, as it is about to ask its model.
#[derive(Clone, Copy)]
pub struct PromptContext<'a> {
    pub worker: &'a str,
    pub aim: Aim,
    /// The back end opens files itself.
    pub is_agent: bool,
    /// The back end resumes the thread by itself.
    pub is_remembered: bool,
    /// How many characters the prompt may have.
    pub budget: usize,
    /// There are files from the room.
    pub has_files: bool,
    /// The paths that the task's earlier runs have changed in this folder.
    pub changed: &'a [String],
    /// A list of the conflicts in this folder, or nothing.
    pub conflicts: &'a str,
    /// The change under review.
    pub diff: Option<&'a str>,
    pub left_out: &'a [String],
    /// The job is read-only, but may leave files that git does not track.
    pub may_build: bool,
    /// What the job can reach, if it is in a sandbox.
    pub reach: Option<Reach<'a>>,
    /// The repository's instructions for agents that this one does not load by itself, each with its file's name.
    pub guides: &'a [(String, String)],
    /// The commands of the job's checkout, if it has one.
    pub checkout: Option<Commands<'a>>,
}

/// What has run in a checkout, and what will judge its files.
#[derive(Clone, Copy)]
pub struct Commands<'a> {
    pub prepared: &'a [String],
    pub check: Option<&'a str>,
}

/// What sets one sandboxed job apart from another.
#[derive(Clone, Copy)]
pub struct Reach<'a> {
    /// The grants, written as options of the command line.
    pub grants: &'a [String],
    pub are_commands_offline: bool,
}

/// Sections of a prompt about files, and what is missing from them.
#[derive(Default)]
pub struct Attachments {
    pub text: String,
    pub left_out: Vec<String>,
}

pub struct Brief {
    pub prompt: String,
    /// The turns that must be told again, because the back end does not remember them.
    pub history: Vec<Turn>,
    pub left_out: Vec<String>,
}

/// A file that the model gets besides its prompt.
pub struct Handout<'a> {
    pub label: String,
    pub name: &'a str,
    pub content: Content<'a>,
}

pub enum Content<'a> {
    InRoom(&'a Attachment),
    Text(&'a str),
}

impl TaskRequest {
    /// Returns the request as it is put to the model. The title of a question or a goal is only its start, so it is
    /// left out.
    pub fn words(&self, kind: TaskKind) -> String {
        match kind {
            TaskKind::Consultation | TaskKind::Goal => self.instructions.clone(),
            _ => format!("{}\n\n{}", self.title, self.instructions),
        }
    }

    /// Returns the owner's notes, a reviewer's findings, and what the check said.
    pub fn remarks(&self) -> String {
        let mut sections = match &self.notes[..] {
            [] => String::new(),
            [only] => section("The owner's note", only),
            notes => section("The owner's notes, oldest first", &prompt::list(notes)),
        };
        if let Some((by, findings)) = &self.findings {
            sections += &section(&format!("The findings of the reviewer {by}, who is not the owner"), findings);
        }
        if let Some((check, output)) = &self.check {
            let mut body = format!("This is the room's own finding, and no agent's word: {}.", check.summary());
            body.extend(check.caution().map(|caution| format!(" {caution}.")));
            body.extend(output.as_deref().map(|output| format!("\n\n{}", prompt::fenced(output))));
            sections += &section("The project's check", &body);
        }
        sections
    }
}

impl JobSpec {
    /// Returns how many characters of each input's result are in the prompt.
    fn share(&self, budget: usize) -> usize {
        budget / 3 / self.inputs.len().max(1)
    }

    pub fn handouts(&self, budget: usize) -> Vec<Handout<'_>> {
        fn attached<'a>(files: &'a [Attachment], origin: String) -> impl Iterator<Item = Handout<'a>> {
            files.iter().map(move |file| Handout {
                label: match &*file.attached_by {
                    OWNER => format!("{} ({origin})", file.name),
                    agent => format!("{} ({origin}, by {agent} and not by the owner)", file.name),
                },
                name: &file.name,
                content: Content::InRoom(file),
            })
        }
        let mut handouts = Vec::new();
        for input in &self.inputs {
            if text::head(&input.result, self.share(budget)).len() < input.result.len() {
                let label = format!("the whole result of task {}", short(&input.id));
                handouts.push(Handout { label, name: "result.md", content: Content::Text(&input.result) });
            }
            handouts.extend(attached(&input.files, format!("from task {}", short(&input.id))));
        }
        handouts.extend(attached(&self.files, "attached to your task".into()));
        handouts.extend(attached(&self.plan_files, "attached to the plan".into()));
        handouts.extend(attached(&self.topic_files, "attached to the topic".into()));
        handouts
    }

    /// Writes the prompt. `attach` gives the sections on the files that a question names and those from the room,
    /// within a budget.
    pub fn brief(&self, at: PromptContext, attach: impl FnOnce(&[String], usize) -> Attachments) -> Brief {
        let mut left_out = Vec::new();
        let mut fit = |text: String, limit: usize, what: &str| {
            let excess = if at.is_agent { 0 } else { text.chars().count().saturating_sub(limit) };
            if excess == 0 {
                return text;
            }
            left_out.push(format!("{excess} characters from the middle of the {what}: over the context budget"));
            // The question stands at the start, and the newest lines of a log at the end.
            format!("{}\n[…]\n{}", text::head(&text, limit / 2), &text[text::head(&text, limit / 2 + excess).len()..])
        };
        let request = fit(self.what_to_do(at), at.budget, "request");
        let mut budget = at.budget.saturating_sub(request.chars().count());
        let is_known = at.aim == Aim::Rework && at.is_remembered;
        let background = if is_known { String::new() } else { fit(self.background(at), budget * 3 / 4, "background") };
        budget = budget.saturating_sub(background.chars().count());

        let files = self.named_files(at.is_agent);
        let turns = if at.is_remembered { &[][..] } else { &self.thread.turns };
        let for_files = if files.is_empty() && !at.has_files { 0 } else { budget / 2 };
        let mut history = Vec::new();
        for turn in turns.iter().rev() {
            match budget.checked_sub(turn.asked.chars().count() + turn.answered.chars().count()) {
                Some(rest) if rest >= for_files => budget = rest,
                _ => break,
            }
            history.insert(0, turn.clone());
        }

        let attached = attach(&files, budget);
        left_out.extend(attached.left_out.into_iter().chain(at.left_out.iter().cloned()).chain(self.omissions(at)));
        if history.len() < turns.len() {
            let dropped = turns.len() - history.len();
            left_out.push(format!("the first {dropped} exchanges of this thread: over the context budget"));
        }
        let mut sections = background + &attached.text;
        if !left_out.is_empty() {
            sections += &section("Left out", &prompt::list(&left_out));
        }
        sections += &self.folder_state(at);
        sections += &self.folder(at);
        let opening = format!("{}{}", self.opening(at.is_agent), prompt::restraint(self.mode, at.may_build));
        let prompt = prompt::compose(&opening, &request, &sections, &self.closing());
        Brief { prompt, history, left_out }
    }

    fn opening(&self, is_agent: bool) -> &'static str {
        match (self.kind, &self.consultation) {
            (_, Some(asked)) => prompt::for_consultation(asked.kind),
            (TaskKind::Goal, _) => prompt::FOR_A_GOAL,
            (TaskKind::Review, _) => prompt::FOR_A_REVIEW,
            (TaskKind::Reply, _) => prompt::FOR_A_MENTION,
            _ => prompt::for_job(self.mode, is_agent),
        }
    }

    fn closing(&self) -> String {
        let plan = match self.kind {
            TaskKind::Consultation => return prompt::ABOUT_CONTEXT.into(),
            TaskKind::Review => return prompt::VERDICT_REQUIRED.into(),
            TaskKind::Goal => {
                return format!("{}\n{}", prompt::plan_format(true, &self.staffed_roles), prompt::QUESTION_ALLOWED);
            }
            _ if !self.takes_closing_line => return String::new(),
            _ if !self.takes_plan => String::new(),
            _ if self.plan.is_some() => prompt::STEPS_ALLOWED.into(),
            _ => prompt::plan_format(false, &self.staffed_roles),
        };
        format!("{plan}\n{} {}", prompt::QUESTION_ALLOWED, prompt::VERDICT_ALLOWED).trim_start().into()
    }

    /// Writes the task, or the request to revise its result, with all the notes that the model must follow.
    fn what_to_do(&self, at: PromptContext) -> String {
        let words = self.request.words(self.kind);
        let mut text = if at.aim == Aim::Rework { prompt::FOR_REWORK.into() } else { words.clone() };
        if let Some(project) = &self.project
            && let Some(notes) = &project.notes
        {
            text += &section(&format!("The owner's notes on the project {}", project.name), notes);
        }
        if let Some(plan) = self.plan.as_ref().filter(|plan| !plan.notes.is_empty()) {
            text += &section("The owner's notes on the plan", &prompt::list(&plan.notes));
        }
        text += &self.request.remarks();
        // The exchange that holds the task may not fit the budget.
        if at.aim == Aim::Rework && (!at.is_remembered || self.stage == Stage::SentBack { was_edited: true }) {
            text += &section("The task", &words);
        }
        text
    }

    /// Writes the job's role, its plan, its inputs, and what came before it.
    fn background(&self, at: PromptContext) -> String {
        let mut text = String::new();
        if let Some(role) = &self.role {
            let caution = if role.is_craft { String::new() } else { format!("{}\n\n", prompt::AS_A_COVER) };
            text += &section(&format!("Your role: {}", role.name), &(caution + &role.profile));
        }
        // A thread that is resumed has had the guides already.
        if !at.is_remembered {
            text.extend(at.guides.iter().map(|(name, rules)| section(&format!("The repository's {name}"), rules)));
        }
        if let Some(plan) = &self.plan {
            text += &section("The plan that this is part of", plan.words(TaskKind::Plan).trim_end());
        }
        let share = self.share(at.budget);
        for input in &self.inputs {
            let mut body = format!("{}\n\n", input.title);
            if let Some(request) = &input.request {
                let asked = text::preview(&request.instructions, share);
                body += &format!("It asked for this:\n\n{asked}{}\n\n", request.remarks());
                if request.findings.is_some() {
                    body += "Those findings were about an earlier version. See whether each is mended.\n\n";
                }
                if request.check.is_none() && self.project.is_some() {
                    body += "It is not checked: the room has run no test of it.\n\n";
                }
            }
            let holder = input.holder.as_deref().unwrap_or("the team");
            body += &format!("Its result, by {holder}:\n\n{}", text::preview(&input.result, share));
            let heading = if input.request.is_some() { "Under review" } else { "Input" };
            text += &section(&format!("{heading}: task {}", short(&input.id)), &body);
        }
        if let Some(topic) = &self.topic {
            let who = format!("You are {}. Write @name only if that agent must answer you.", at.worker);
            text += &section("The topic", &format!("{}\n\n{who}\n\n{}", topic.title, topic.comments.join("\n\n")));
        }
        if let Some(checkpoint) = &self.checkpoint {
            text += &section("The last checkpoint", checkpoint);
        }
        if !self.attempts.is_empty() {
            text += &section("What earlier attempts said", &prompt::list(&self.attempts));
        }
        text
    }

    fn named_files(&self, is_agent: bool) -> Vec<String> {
        let mut files = self.consultation.as_ref().map(|asked| asked.files.clone()).unwrap_or_default();
        // A follow-up that names no file is still about the ones before.
        if files.is_empty() && !is_agent {
            files.clone_from(&self.thread.files);
        }
        let mut seen = BTreeSet::new();
        files.retain(|name| seen.insert(name.clone()));
        files
    }

    /// Lists what the room has, and the prompt and the folder lack.
    fn omissions(&self, at: PromptContext) -> Vec<String> {
        let share = self.share(at.budget);
        let cut = self.inputs.iter().filter(|input| text::head(&input.result, share).len() < input.result.len());
        let mut lines: Vec<String> = cut
            .map(|input| short(&input.id))
            .map(|id| format!("the result of task {id} after {share} characters, which is whole among the files"))
            .collect();
        let foreign = self.foreign_work.iter().map(|id| short(id));
        lines.extend(foreign.map(|id| format!("the changes of task {id}: they are in another repository")));
        if self.thread.is_longer && !at.is_remembered {
            lines.push(format!("this thread before its last {} exchanges", self.thread.turns.len()));
        }
        lines
    }

    /// Says what the folder holds, what judges it, and what lies beyond it.
    fn folder(&self, at: PromptContext) -> String {
        let mut sentences = Vec::new();
        if let Some(Commands { prepared, check }) = at.checkout {
            let branch = self.project.as_ref().map_or("the owner's repository", |project| &project.branch);
            sentences.push(match (self.kind, self.work.revisions.is_empty()) {
                (TaskKind::Review, false) => "It is a checkout of the work under review.".into(),
                (_, false) => format!("It is a checkout of {branch}, with the work so far merged in."),
                (_, true) => format!("It is a checkout of {branch}."),
            });
            sentences.extend(prepared.iter().map(|command| format!("`{command}` has run.")));
            sentences.extend(check.map(|command| format!("Every change must pass `{command}`.")));
        }
        sentences.extend(at.reach.map(prompt::for_sandbox));
        if sentences.is_empty() { String::new() } else { section("Your folder", &sentences.join(" ")) }
    }

    /// Says what the model must know of the files in its folder.
    fn folder_state(&self, at: PromptContext) -> String {
        let mut text = String::new();
        if let Some(diff) = at.diff {
            let shown = text::head(diff, LONGEST_DIFF);
            let rest = if shown.len() < diff.len() { " It is cut here, and whole among the files." } else { "" };
            let body = match shown {
                "" => "It changed no file.".into(),
                _ => format!("Your folder holds the result. This is its diff.{rest}\n\n{}", prompt::fenced(shown)),
            };
            text += &section("The change under review", &body);
        }
        if !at.conflicts.is_empty() {
            text += &section("Conflicts to resolve", &format!("{}\n\n{}", prompt::FOR_CONFLICTS, at.conflicts));
        }
        if at.aim == Aim::Remainder {
            let state = match at.changed.len() {
                0 if let Some(run) = self.last_run.as_ref().filter(|run| run.changed_count > 0) => format!(
                    "It changed these paths elsewhere, and this folder lacks those changes:\n{}\n\nMake them again.",
                    prompt::list(run.changed_paths())
                ),
                0 => "None of its changes are in this folder, so any files are still to be written.".into(),
                count => format!(
                    "Its changes are in this folder, in these paths ({count} in all):\n{}\n\nDo not start over.",
                    prompt::list(at.changed.iter().take(MOST_CHANGES_TOLD))
                ),
            };
            let advice = "Repeat no step that is done: inspect the current state, then do only what remains.";
            text += &section("Already under way", &format!("An earlier attempt at this broke off. {state} {advice}"));
        }
        text
    }
}
