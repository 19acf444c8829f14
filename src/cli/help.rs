//! The first page of `--help`. clap lists commands in one column, so the groups are laid out here.

use clap::Command;

/// The commands that most people need. Each is listed with what it does.
const MAIN: &[(&str, &[&str])] = &[
    ("Every day", &["do", "status", "inbox", "show", "approve", "reject", "answer", "digest", "open"]),
    ("Setting up", &["init", "serve", "stop", "connect", "worker", "notify", "doctor"]),
];

/// All other commands. They are listed by name only.
const OTHERS: &[(&str, &[&str])] = &[
    ("Direct work", &["create", "plan", "edit", "reassign", "cancel", "schedule", "pause", "resume"]),
    ("Follow work", &["list", "log", "search", "usage", "dismiss"]),
    ("Take changes", &["diff", "check", "land", "apply", "prune", "project"]),
    ("Talk", &["topic", "consult", "checkpoint", "file"]),
    ("Let others in", &["agent", "role", "password", "grant", "client", "stdio"]),
    ("Keep the record", &["audit", "backup", "export", "import", "redact", "repair"]),
    ("Install", &["setup", "service", "completions"]),
];

const CLOSING: &str = "Examples:
  agent-bridge do 'Add CSV export'
  agent-bridge inbox --follow
  agent-bridge approve 3f9a1c --note 'Go ahead'

`agent-bridge COMMAND --help` explains a command, and `serve --help` the settings.
An id can be shortened to its first 6 characters, and text given as - is read from stdin.";

/// Returns `program` with its commands grouped in its help.
pub fn grouped(program: Command) -> Command {
    let heading = program.get_styles().get_header();
    let literal = program.get_styles().get_literal();
    let mut page = String::from("{about}\n\n{usage-heading} {usage}\n");
    for (title, names) in MAIN {
        page += &format!("\n{heading}{title}:{heading:#}\n");
        for name in *names {
            let about = program.find_subcommand(name).and_then(Command::get_about).cloned().unwrap_or_default();
            page += &format!("  {literal}{name:<9}{literal:#}{about}\n");
        }
    }
    page += &format!("\n{heading}More commands:{heading:#}\n");
    for (title, names) in OTHERS {
        page += &format!("  {title:<17}{literal}{}{literal:#}\n", names.join(", "));
    }
    page += &format!("\n{heading}Options:{heading:#}\n{{options}}\n\n{CLOSING}");
    program.help_template(page)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::args::Cli;

    #[test]
    fn every_command_is_in_exactly_one_group() {
        let program = Cli::command();
        let mut declared: Vec<_> = program.get_subcommands().map(Command::get_name).collect();
        let mut listed: Vec<_> = MAIN.iter().chain(OTHERS).flat_map(|(_, names)| names.iter().copied()).collect();
        declared.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, declared);
    }
}
