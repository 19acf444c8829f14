//! Asking a worker a question.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;

use super::{
    Session,
    args::{Text, choice},
    output, render, task_page,
};
use crate::{
    config::duration,
    domain::jobs::run::{Consultation, Purpose},
    room::{Consulted, Extent, Question},
};

#[derive(Args)]
pub struct Consult {
    /// The question; - is stdin
    question: Text,
    /// A worker, or `manual` for a prompt to paste [default: the only worker]
    #[arg(long, value_name = "NAME")]
    to: Option<String>,
    /// ask, review_plan, review_code, debug_issue or architecture_review
    #[arg(long, value_parser = choice::<Purpose>, default_value = "ask")]
    kind: Purpose,
    /// A path in the worker's root; may be repeated
    #[arg(long, value_name = "PATH")]
    file: Vec<String>,
    /// new, last, or a task's id [default: yours of the last two hours]
    #[arg(long)]
    thread: Option<String>,
    /// A project, or `none` [default: that of its worker or this folder]
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// How long the worker gets, and how long to wait for it
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "5m")]
    timeout: Duration,
}

impl Session {
    pub(super) async fn consult(
        &self,
        Consult { question, to, kind, file, thread, project, timeout }: Consult,
    ) -> Result<()> {
        let seconds = timeout.min(Duration::from_hours(24)).as_secs().max(1);
        let consultation = Consultation { kind, files: file, timeout_seconds: seconds, ..Consultation::default() };
        let question = Question {
            question: question.read()?,
            to,
            consultation,
            thread,
            project,
            wait_seconds: seconds + 10,
            ..Question::default()
        };
        for agent in self
            .room
            .agents(&self.owner)
            .await?
            .iter()
            .filter(|agent| agent.is_absent_worker() && !agent.identity.revoked)
        {
            if question.to.as_ref().is_none_or(|to| *to == agent.identity.name) {
                output::warn(&format!("note: the worker {} is not running.", agent.identity.name));
            }
        }
        self.room.start_following();
        let consulted = self.room.consult(&self.owner_here().await, question, Extent::Whole).await?;
        self.out.show(&consulted, |consulted| match consulted {
            Consulted::Manual { warning, prompt } => {
                warning.iter().for_each(|warning| output::warn(warning));
                prompt.clone()
            }
            Consulted::Task(task) => match (&task.result, task.warning) {
                (Some(answer), None) => render::quote(answer),
                _ => task_page::task(task, None),
            },
        })?;
        if let Consulted::Task(task) = consulted {
            let why = task.waiting_for.map(|what| format!(", and waits for {what}")).unwrap_or_default();
            ensure!(task.result.is_some(), "no answer: task {} is {}{why}", task.id, task.status);
        }
        Ok(())
    }
}
