//! Redacting, and repairing.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use serde_json::json;
use strum::VariantNames;

use super::{Session, args::choice, output, plugin};
use crate::{
    domain::{
        record::redaction::{Elsewhere, Redactable, Redaction},
        spelling::short,
        text,
    },
    room::{Redacted, WrongRows},
};

#[derive(Args)]
pub struct Redact {
    #[arg(value_parser = redactable(), ignore_case = true)]
    kind: Redactable,
    /// Its id, or the name of a role, agent, schedule or project
    id: String,
}

fn redactable() -> impl TypedValueParser<Value = Redactable> {
    PossibleValuesParser::new(Redactable::VARIANTS).try_map(|kind| choice(&kind))
}

/// Such as `2 in inbox, 1 in tasks`.
pub fn list_wrong_rows(rows: &WrongRows) -> String {
    rows.iter().map(|(table, count)| format!("{count} in {table}")).collect::<Vec<_>>().join(", ")
}

fn warn_of_what_remains(redacted: &Redacted) {
    if !redacted.remnants.is_empty() {
        output::warn(
            "warning: these events are of format 1, whose chain covers some text, so it cannot be removed. Agents no \
             longer see it, but the database, its exports and `audit list` keep it:",
        );
    }
    for remnant in &redacted.remnants {
        output::warn(&format!("  event {}: {}", remnant.event, remnant.fields.join(", ")));
    }
    for place in &redacted.elsewhere {
        output::warn(&text::reveal(&match place {
            Elsewhere::Branch { name } => {
                format!("note: the branch {name} is yours to delete, and keeps the job's work: git branch -D {name}")
            }
            Elsewhere::Session { backend, id } => {
                format!("note: the {backend} agent keeps session {id} in files of its own. No job resumes it.")
            }
            Elsewhere::Schedule { name } => {
                format!("note: its instructions came from a schedule: agent-bridge redact schedule {name}")
            }
        }));
    }
    for file in &redacted.deleted_files {
        output::warn(&format!("note: deleted {}, the copy of the room from before an upgrade.", file.display()));
    }
}

fn tell_of_copies(copies: &[Redaction]) -> String {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for copy in copies {
        *counts.entry(copy.kind().into()).or_default() += 1;
    }
    let counts: Vec<String> =
        counts.iter().map(|(kind, count)| format!("{count} {kind}{}", if *count == 1 { "" } else { "s" })).collect();
    if counts.is_empty() { String::new() } else { format!(" Also redacted its copies, in {}.", counts.join(" and ")) }
}

impl Session {
    pub(super) async fn redact(&self, Redact { kind, id }: Redact) -> Result<()> {
        let redacted = self.room.redact(&self.owner, kind, &id).await?;
        if kind == Redactable::Role {
            let roles = self.room.roles(&self.owner).await?;
            plugin::rewrite_skills(&self.config.home, &roles)
                .context("the plugins in the home still have the profile")?;
        }
        warn_of_what_remains(&redacted);
        if let Some(failure) = &redacted.unscrubbed {
            bail!(
                "the redaction is not finished. No reply shows the text any more, but it is still in the database's \
                 files, because {}. A running server keeps trying, and `agent-bridge repair` tries at once",
                failure.cause()
            );
        }
        let extent = if redacted.remnants.is_empty() { "" } else { ", apart from what is listed above" };
        let mut news = format!(
            "Redacted the {kind}{extent}.{}\nBackups, and the chats and session files of agents that have read it, \
             still have the text: if it was a secret, rotate it.",
            tell_of_copies(&redacted.copies)
        );
        if kind == Redactable::Task {
            let task = self.room.whole_task(&self.owner, &id).await?;
            if !task.status.is_final() {
                let (status, id) = (task.status, short(&task.id));
                news += &format!("\nIt is still {status}, with no instructions: agent-bridge cancel {id}");
            }
            for file in task.files.iter().filter(|file| !file.is_redacted()) {
                output::warn(&format!("note: a file is still attached: agent-bridge redact file {}", short(&file.id)));
            }
        }
        if kind == Redactable::Role {
            news += &format!("\nTo give it a profile again: agent-bridge role set {id} --profile FILE");
        }
        if kind == Redactable::Schedule {
            output::warn(
                "note: the schedule has ended, having nothing left to ask for. `schedule add` makes a new one.",
            );
        }
        let copies = redacted.copies.iter().map(|copy| json!({ "kind": copy.kind(), "id": copy.id() }));
        let deleted_files = redacted.deleted_files.iter().map(|file| file.display().to_string());
        let report = json!({
            "redacted": true,
            "kind": kind,
            "id": redacted.record.id(),
            "also_redacted": copies.collect::<Vec<_>>(),
            "deleted_files": deleted_files.collect::<Vec<_>>(),
            "remains": redacted.remnants,
            "elsewhere": redacted.elsewhere,
        });
        self.out.show(&report, |_| news)
    }

    pub(super) async fn repair(&self) -> Result<()> {
        self.out.show(&self.room.repair(&self.owner).await?, |repaired| {
            let mut news = String::new();
            if !repaired.corrected.is_empty() {
                news += &format!("Corrected rows from the log: {}.\n", list_wrong_rows(&repaired.corrected));
            }
            if repaired.scrubbed {
                news += "Redacted text is now gone from the database's files.\n";
            }
            if news.is_empty() { "Nothing needed repair.".into() } else { news }
        })
    }
}
